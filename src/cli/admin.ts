import { createInterface } from 'node:readline';
import type { ChangeRequest } from '../admin/request.ts';
import type { Driver } from '../outbox/driver.ts';
import { ConfigError, messageOf } from '../spec/errors.ts';
import { printable } from '../spec/printable.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import { loadDriver } from '../stores/index.ts';
import { type ConfigOptions, loadConfig } from './config.ts';
import { progressReporter } from './terminal.ts';

export interface ReportOptions extends ConfigOptions {
  readonly json?: boolean;
}

export interface ChangeOptions extends ReportOptions {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

/** Runs a command on the manifest's outbox. Here its errors become text that a terminal can be given. */
export async function withDriver<T>(
  options: ConfigOptions,
  work: (driver: Driver, resource: OutboxRelay) => Promise<T>,
): Promise<T> {
  const config = await loadConfig(options);
  try {
    return await work(await loadDriver(config), config.resource);
  } catch (error) {
    throw new (error instanceof ConfigError ? ConfigError : Error)(printable(messageOf(error)), { cause: error });
  }
}

/** The terminal's side of a change: the flags, the question, and progress counted in `noun`s once it is answered. */
export function onTerminal<Scope>(
  options: ChangeOptions,
  noun: string,
  question: (scope: Scope) => string,
): ChangeRequest<Scope> {
  let report: ChangeRequest<Scope>['onProgress'];
  return {
    dryRun: options.dryRun,
    async confirm(scope) {
      const agreed = await ask(question(scope), options);
      report = progressReporter(noun);
      return agreed;
    },
    onProgress: (progress) => report?.(progress),
  };
}

/** Whether the person agrees. */
async function ask(question: string, { yes }: ChangeOptions): Promise<boolean> {
  if (yes) return true;
  if (!process.stdin.isTTY) {
    throw new ConfigError(
      `${question} There is no terminal to ask on: pass --yes to go ahead, or --dry-run to look first`,
    );
  }
  process.stderr.write(`${printable(question)} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(value.trim());
}
