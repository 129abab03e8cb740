/** Prints a line for each reason why tests were skipped. `sandbox-only.ts` puts the reason into the tests' names. */
module.exports = class SkipReporter {
  onRunComplete(_, { testResults }) {
    const counts = new Map();
    for (const { status, fullName } of testResults.flatMap((file) => file.testResults)) {
      if (status !== 'pending') continue;
      const reason = /\(skipped: ([^)]+)\)/.exec(fullName)?.[1] ?? 'the arguments select other tests';
      counts.set(reason, (counts.get(reason) ?? 0) + 1);
    }
    for (const [reason, count] of counts) console.error(`${count} skipped, because ${reason}.`);
  }
};
