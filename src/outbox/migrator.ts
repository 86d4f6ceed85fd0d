import { Refusal } from '../spec/errors.ts';
import type { TableInfo } from './driver.ts';

/** Each call opens the connections that it needs, and closes them. */
export interface Migrator {
  /** The SQL of every migration, for a person or another tool to run. It needs no database. */
  script(): string;
  /**
   * Creates or adopts the table, and installs its capture. It is safe to run twice, at once, or after an interruption,
   * and it leaves alone a table that a later release has migrated.
   */
  migrate(options?: {
    readonly onProgress?: (message: string) => void;
    /** No relay follows at once. By default, as the spec says. */
    readonly suspended?: boolean;
  }): Promise<void>;
  /** The SQL of `removeCapture`. It needs no database. */
  removalScript(): string;
  /** Stops the copying of new rows into the relay's table. The copies that are there stay. */
  removeCapture(options?: { readonly onProgress?: (message: string) => void }): Promise<void>;
  /** Changes nothing, and throws a SchemaFault unless a relay could run on the table. */
  check(): Promise<TableInfo>;
  /** What a person should know before the first relay runs on a table that has passed `check`. */
  warnings(): Promise<readonly string[]>;
}

/** A migration that will not go on until a person has changed the database, the table or the resource. */
export class MigrationRefused extends Refusal {
  readonly reason: 'Unsuitable' | 'NeedsDirectConnection';

  constructor(reason: MigrationRefused['reason'], message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}
