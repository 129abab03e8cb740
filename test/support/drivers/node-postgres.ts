// Logs in with only the URI in its argument, and prints the user and the database.
import { Client } from 'pg';

async function main(): Promise<void> {
  const client = new Client(process.argv[2]);
  await client.connect();
  const query = { name: 'who', text: 'select current_user || $1 || current_database() as who', values: ['|'] };
  await client.query(query);
  console.log((await client.query(query)).rows[0].who);
  await client.end();
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
