import { type Settings, simpleName } from './settings.ts';

/** What differs between Debezium's connectors. */
export interface Family {
  /** The connector's word for what holds a table, as in `schema.include.list`. */
  readonly container: 'schema' | 'database';
  /** What the login that migrates needs. */
  readonly rights: string;
  readonly tls: {
    readonly setting: string;
    /** The modes that do not insist on TLS, and those that check the server's name. */
    readonly optional: RegExp;
    readonly verified: RegExp;
    /** The settings that name a file of certificates. */
    readonly files: readonly string[];
    readonly advice: string;
  };
  /** It writes a column of the type JSON anew, without the spaces of the database's own text. */
  readonly compactsJson: boolean;
}

const postgres: Family = {
  container: 'schema',
  rights:
    'Its role migrates, so it needs SELECT and TRIGGER on the table and CREATE on the database, but no REPLICATION.',
  tls: {
    setting: 'database.sslmode',
    optional: /^(disable|allow|prefer)$/,
    verified: /^verify-full$/,
    files: ['database.sslrootcert', 'database.sslcert', 'database.sslkey'],
    advice: "Give the URL the same sslmode as the connector's database.sslmode.",
  },
  compactsJson: false,
};

/** MySQL's and MariaDB's, which have different words for the modes of TLS. */
const binlog: Family = {
  container: 'database',
  rights:
    'Its user migrates, so it must be allowed to create tables and triggers (docs/mysql.md), but needs no REPLICATION.',
  tls: {
    setting: 'database.ssl.mode',
    optional: /^(disabled?|preferred)$/i,
    verified: /^verify.(identity|full)$/i,
    files: ['database.ssl.truststore', 'database.ssl.keystore'],
    advice: "Give the URL an ssl-mode as strict as the connector's database.ssl.mode: REQUIRED, or VERIFY_CA.",
  },
  compactsJson: true,
};

const classOf = (settings: Settings): string => simpleName(settings.text('connector.class') ?? '');
const readsBinlog = (settings: Settings): boolean => /^(MySql|MariaDb)(Connector)?$/.test(classOf(settings));

export const isKnown = (settings: Settings): boolean =>
  readsBinlog(settings) || /^Postgres(Connector)?$/.test(classOf(settings));

/** The settings of any other connector are read as PostgreSQL's. */
export const familyOf = (settings: Settings): Family => (readsBinlog(settings) ? binlog : postgres);
