import { printable } from '../spec/printable.ts';
import { withDriver } from './admin.ts';
import type { ConfigOptions } from './config.ts';

export interface MigrateFlags extends ConfigOptions {
  readonly print?: boolean;
  readonly check?: boolean;
}

const say = (message: string): void => console.log(printable(message));

export function migrate(options: MigrateFlags): Promise<void> {
  return withDriver(options, async (driver, { spec }) => {
    const migrator = await driver.createMigrator();
    if (options.print) return console.log(migrator.script());

    // As a container's first process, Node would ignore the signal. A migration may stop at any point.
    process.once('SIGTERM', () => process.exit(143));
    if (spec.database.migrations === 'Managed' && !options.check) await migrator.migrate({ onProgress: say });
    const { name, schemaVersion, adopted } = await migrator.check();
    say(`${name} is at schema version ${schemaVersion}${adopted ? ' (adopted)' : ''}`);
  });
}
