import { createInterface } from 'node:readline';
import { ConfigError } from '../spec/errors.ts';
import { type Admin, openSession, type Session } from '../stores/postgres/admin/session.ts';
import { connector } from '../stores/postgres/connect.ts';
import { describeDatabaseError } from '../stores/postgres/errors.ts';
import { namesOf } from '../stores/postgres/names.ts';
import { type Right, readRights } from '../stores/postgres/rights.ts';
import { checkSchema, migrationMend } from '../stores/postgres/schema.ts';
import type { Config, ConfigOptions } from './config.ts';
import { printable } from './terminal.ts';

export interface ReportOptions extends ConfigOptions {
  readonly json?: boolean;
}

export interface ChangeOptions extends ReportOptions {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

export async function connectSession({ resource, credentials, databaseUrl }: Config): Promise<Session> {
  const connect = connector({ database: resource.spec.database, credentials, databaseUrl, purpose: 'command' });
  return openSession(await connect());
}

/** Runs a command on the manifest's outbox. Whatever it throws is fit to print. */
export async function withOutbox<T>(
  config: Config,
  access: 'read' | 'write',
  work: (admin: Admin) => Promise<T>,
): Promise<T> {
  const { database, ordering } = config.resource.spec;
  const names = namesOf(database);
  const rights: readonly Right[] = access === 'read' ? readRights : [...readRights, ['UPDATE', 'table']];
  const session = await connectSession(config);
  try {
    const schema = await checkSchema(session, names, ordering, { rights, runMigrate: migrationMend(config.resource) });
    return await work({ session, names, ordering, schema });
  } catch (error) {
    const message = printable(describeDatabaseError(error));
    throw error instanceof ConfigError ? new ConfigError(message) : new Error(message);
  } finally {
    await session.close();
  }
}

/** Returns only if the person agrees. */
export async function confirm(session: Session, question: string, { yes }: ChangeOptions): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) {
    throw new ConfigError(
      `${question} There is no terminal to ask on: pass --yes to go ahead, or --dry-run to look first`,
    );
  }
  // No lock is held while a person thinks.
  await session.commit();
  process.stderr.write(`${printable(question)} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^y(es)?$/i.test(value.trim())) throw new Error('cancelled; nothing was changed');
  // The statements that follow take now() from the start of their transaction.
  await session.commit();
}
