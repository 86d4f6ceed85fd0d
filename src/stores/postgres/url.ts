import { ConfigError } from '../../spec/errors.ts';

const sslModes = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
export type SslMode = (typeof sslModes)[number];

const channelBindings = ['disable', 'prefer', 'require'] as const;

/** Values with which libpq makes a check that we do not. To pass over one would be less safe than the URL says. */
const unsupported = {
  require_auth: /./,
  requirepeer: /./,
  sslcrl: /./,
  sslcrldir: /./,
  sslcertmode: /^require$/,
  gssencmode: /^require$/,
  ssl_min_protocol_version: /1\.3$/,
};

export interface DatabaseUrl {
  readonly host: string;
  readonly port: number;
  readonly database: string | undefined;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly options: string | undefined;
  readonly connectTimeoutMs: number;
  readonly sslMode: SslMode | undefined;
  readonly channelBinding: (typeof channelBindings)[number];
  /** Every query parameter, such as `sslrootcert`. */
  readonly parameters: URLSearchParams;
}

/**
 * Reads a URL as libpq does, which pg's own parser does not: it gives `sslmode` another meaning, and decodes some
 * passwords and database names wrongly. `source` says where the URL came from, since an error never quotes it.
 */
export function parseDatabaseUrl(text: string, source: string): DatabaseUrl {
  const refuse = (why: string): never => {
    throw new ConfigError(`${source} ${why}`);
  };
  const trimmed = text.trim();
  if (!/^postgres(ql)?:\/\/.*$/i.test(trimmed)) {
    refuse(
      'is not a PostgreSQL URL: write postgres://user:password@host:5432/database, on one line and without quotes',
    );
  }
  const [, login = '', address = '', path = '', query = ''] =
    /\/\/(?:([^/?]*)@)?([^/?]*)\/?([^?]*)\??(.*)/.exec(trimmed) ?? [];
  const unescaped = 'is not a valid URL: check the port, and percent-encode any / ? # or % in the password';
  // Otherwise a part of the password would be taken for the host or the database, and named in an error.
  if (path.includes('@') || (login + address).includes('#') || /(^|&)[^=]*@/.test(query)) refuse(unescaped);
  if (address.includes(',')) refuse('names several hosts: name the one address that leads to the primary');

  let parsed: Record<'user' | 'password' | 'host' | 'port' | 'database', string>;
  try {
    // URL refuses a login with no host, which libpq allows.
    const url = new URL(`postgres://${login}@${address.startsWith(':') || address === '' ? `_${address}` : address}`);
    parsed = {
      user: decodeURIComponent(url.username),
      password: decodeURIComponent(url.password),
      host: decodeURIComponent(url.hostname).replace(/^_$|^\[|\]$/g, ''),
      port: url.port,
      database: decodeURIComponent(path),
    };
  } catch {
    return refuse(unescaped);
  }
  // To libpq, a plus sign is not a space.
  const parameters = new URLSearchParams(query.replaceAll('+', '%2B'));
  const get = (name: string): string | undefined => parameters.get(name) || undefined;

  const port = Number(get('port') ?? (parsed.port || process.env.PGPORT || 5432));
  if (!Number.isInteger(port) || port < 1 || port > 65535) refuse('has a port that is not between 1 and 65535');
  const timeout = Number(get('connect_timeout') ?? 0);
  if (!Number.isInteger(timeout) || timeout > 3600)
    refuse('has a connect_timeout that is not a number of seconds, up to 3600');
  const mode = get('sslmode') ?? (get('ssl') === 'true' ? 'require' : process.env.PGSSLMODE || undefined);
  const sslMode = sslModes.find((known) => known === mode);
  if (mode !== undefined && sslMode === undefined)
    refuse(`has an unknown sslmode: write one of ${sslModes.join(', ')}`);
  const binding = get('channel_binding') ?? (process.env.PGCHANNELBINDING || 'prefer');
  const channelBinding =
    channelBindings.find((known) => known === binding) ??
    refuse(`has an unknown channel_binding: write one of ${channelBindings.join(', ')}`);
  for (const [name, demands] of Object.entries(unsupported)) {
    if (demands.test(get(name) ?? '')) refuse(`sets ${name}, which the relay cannot enforce: remove it`);
  }

  return {
    host: get('host') ?? (parsed.host || process.env.PGHOST || 'localhost'),
    port,
    database: get('dbname') ?? (parsed.database || undefined),
    user: get('user') ?? (parsed.user || undefined),
    password: get('password') ?? (parsed.password || undefined),
    options: get('options'),
    connectTimeoutMs: (timeout > 0 ? timeout : 10) * 1000,
    sslMode,
    channelBinding,
    parameters,
  };
}
