import { setTimeout } from 'node:timers/promises';
import { NotAccepting } from '../outbox/driver.ts';
import { ConfigError } from '../spec/errors.ts';
import { printable } from '../spec/printable.ts';
import { type Dialect, dialectOf, loadDriver } from '../stores/index.ts';
import { type ConfigOptions, loadConfig } from './config.ts';
import { withDriver } from './driver.ts';
import { writeTerminationLog } from './termination-log.ts';

export interface MigrateFlags extends ConfigOptions {
  readonly print?: boolean;
  readonly dialect?: Dialect;
  readonly check?: boolean;
  readonly removeCapture?: boolean;
  readonly andMigrate?: boolean;
  /** In milliseconds. */
  readonly wait: number;
}

const say = (message: string): void => console.log(printable(message));

export async function migrate(options: MigrateFlags): Promise<void> {
  if (options.print) return print(options);
  if (options.dialect) throw new ConfigError('--dialect goes with --print. A migration follows its URL');
  return withDriver(options, async (driver, { spec }) => {
    const migrator = await driver.createMigrator();
    // As a container's first process, Node would ignore the signal. A migration may stop at any point.
    process.once('SIGTERM', () => process.exit(143));
    if (options.removeCapture) {
      if (spec.database.migrations === 'External') {
        throw new ConfigError(
          'database.migrations is External: run the SQL of migrate --remove-capture --print yourself',
        );
      }
      await onceAccepted(options.wait, () => migrator.removeCapture({ onProgress: say }));
      if (!options.andMigrate) return;
    }
    // The operator leaves `suspend` out of the manifest, and tells its Job in this way.
    const suspended = spec.suspend || process.env.OUTBOX_RELAY_SUSPENDED === 'true';
    const { name, schemaVersion, adopted } = await onceAccepted(options.wait, async () => {
      if (spec.database.migrations === 'Managed' && !options.check)
        await migrator.migrate({ onProgress: say, suspended });
      return migrator.check();
    });
    const warnings = adopted ? await migrator.warnings() : [];
    for (const warning of warnings) say(`warning: ${warning}`);
    writeTerminationLog(printable(warnings.join('; ')));
    say(`${name} is at schema version ${schemaVersion}${adopted ? ' (adopted)' : ''}`);
  });
}

async function print(options: MigrateFlags): Promise<void> {
  const config = await loadConfig(options);
  const ofUrl = await dialectOf(config);
  const { dialect = ofUrl } = options;
  if (ofUrl && dialect !== ofUrl)
    throw new ConfigError(`--dialect is ${dialect}, but the database's URL is for ${ofUrl}`);
  if (!dialect) {
    console.error(
      "No URL says which database this is for, so the SQL is PostgreSQL's. For MySQL or MariaDB, add --dialect mysql",
    );
  }
  const migrator = await (await loadDriver(config, dialect)).createMigrator();
  console.log(options.removeCapture ? migrator.removalScript() : migrator.script());
}

/** A Job starts together with its proxy sidecar, and so may always be a moment too early. */
export async function onceAccepted<T>(waitMs: number, work: () => Promise<T>): Promise<T> {
  let deadline: number | undefined;
  for (;;) {
    try {
      return await work();
    } catch (error) {
      const now = performance.now();
      const left = deadline === undefined ? waitMs : deadline - now;
      if (!(error instanceof NotAccepting) || left <= 0) throw error;
      if (deadline === undefined) say(`waiting up to ${Math.ceil(waitMs / 1000)} s: ${error.message}`);
      // The wait begins at the first refusal, since a slow first try could use up a short one.
      deadline ??= now + waitMs;
      await setTimeout(Math.min(left, 500));
    }
  }
}
