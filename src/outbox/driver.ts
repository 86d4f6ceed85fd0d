import { Refusal } from '../spec/errors.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import type { AdminStore, AdminStoreOptions } from './admin-store.ts';
import type { Examination, ExaminationOptions } from './check.ts';
import type { Log } from './log.ts';
import type { Migrator } from './migrator.ts';
import type { Credentials } from './sink.ts';
import type { Store } from './store.ts';
import type { Survey } from './survey.ts';

/** One outbox, and what is needed to reach its database. */
export interface DriverOptions {
  readonly resource: OutboxRelay;
  readonly credentials: Credentials;
  /** `DATABASE_URL`, which overrides the manifest's references. */
  readonly databaseUrl: string | undefined;
  /** The cluster, or the set of processes, that this one belongs to, if it was told. */
  readonly installation?: string | undefined;
}

/**
 * All that the product asks of one outbox's database. Making a driver opens no connection, and each part's code is
 * loaded when the part is first asked for. A setting or a Secret that is wrong is a ConfigError in every part.
 */
export interface Driver {
  /**
   * The relay's side. It connects when it is opened, and keeps to one server: once the URL leads to another, it calls
   * `onMoved`. Close it then, and ask for the next, which takes over this process's lease and claims.
   */
  createStore(options: { readonly log: Log; readonly onMoved?: (why: string) => void }): Promise<Store>;
  /** Connects, and throws a SchemaFault unless the role can work on the table. */
  openAdminStore(options: AdminStoreOptions): Promise<AdminStore>;
  createMigrator(): Promise<Migrator>;
  /** Connects. It asks nothing of the table, whose faults are for the checks to find. */
  openExamination(options: ExaminationOptions): Promise<Examination>;
  /** Connects, to look at the application's tables. The resource's own need not exist. */
  openSurvey(): Promise<Survey>;
}

/** A table that has been checked. */
export interface TableInfo {
  /** Qualified and quoted, as its database writes it. */
  readonly name: string;
  readonly schemaVersion: number;
  readonly adopted: boolean;
}

/**
 * The database could not be reached, or did not do what it was asked. The message is fit to show. The `cause` is
 * not, since a server's own error may quote a row.
 */
export class DatabaseFault extends Error {
  readonly reason: 'CannotConnect' | 'StatementFailed' | 'TableInUse';

  constructor(reason: DatabaseFault['reason'], message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

/** No server takes connections just now: it is down or starting, or a proxy before it is. */
export class NotAccepting extends DatabaseFault {
  constructor(message: string, options?: ErrorOptions) {
    super('CannotConnect', message, options);
  }
}

/** A table that the relay cannot use as it is, and the command or SQL that mends it. */
export class SchemaFault extends Refusal {
  readonly reason: 'SchemaMismatch' | 'RightMissing' | 'IndexUnusable';
  readonly problem: string;
  readonly fix: string;

  constructor(reason: SchemaFault['reason'], problem: string, fix: string) {
    super(`${problem}. To mend it: ${fix}`);
    this.reason = reason;
    this.problem = problem;
    this.fix = fix;
  }
}
