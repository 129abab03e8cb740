/** For lists to which anything may be added. */
export function removedFrom(path: string, before: readonly string[], after: readonly string[]): string[] {
  return before.filter((each) => !after.includes(each)).map((each) => `${path}: ${each} was removed`);
}
