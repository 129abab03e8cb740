// Logs in with only the URI in its argument, and prints the user and the database.
import postgres from 'postgres';

async function main(): Promise<void> {
  const sql = postgres(process.argv[2]!);
  const ask = () => sql`select current_user || ${'|'} || current_database() as who`;
  await ask();
  console.log((await ask())[0]!.who);
  await sql.end();
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
