import { ConfigError } from '../../../spec/errors.ts';
import { readService } from './files.ts';
import { type Host, hostsOf } from './hosts.ts';
import { environmentPairs, type Name, type Parameters, translate } from './parameters.ts';
import { type Refuse, splitConnectionString } from './syntax.ts';

const authMethods = ['password', 'md5', 'gss', 'sspi', 'scram-sha-256', 'oauth', 'none'];
const tlsVersions = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];

const choices: Partial<Record<Name, readonly string[]>> = {
  channel_binding: ['disable', 'prefer', 'require'],
  sslnegotiation: ['postgres', 'direct'],
  sslcertmode: ['disable', 'allow', 'require'],
  gssencmode: ['disable', 'allow', 'prefer', 'require'],
  ssl_min_protocol_version: tlsVersions,
  ssl_max_protocol_version: tlsVersions,
};

/** Values with which libpq does what pg cannot. To pass over one would be less safe than the URL says. */
const unsupported: Partial<Record<Name, RegExp>> = {
  sslcertmode: /^require$/,
  gssencmode: /^require$/,
  min_protocol_version: /^(?!3\.0$)/,
  replication: /^(?!(false|off|no|0)$)/i,
  scram_client_key: /^/,
  scram_server_key: /^/,
};

export interface DatabaseUrl {
  readonly hosts: readonly Host[];
  /** The login that the URL or its service holds, and not the environment's. */
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly connectTimeoutMs: number;
  /** The ways to log in that `require_auth` leaves, if it is set. */
  readonly authMethods: readonly string[] | undefined;
  /** Checked, and in libpq's spelling: the URL's, else its service's, else the environment's. */
  readonly parameters: Parameters;
}

/**
 * Reads a connection string as libpq does, which pg's own parser does not: it knows one host, gives `sslmode` another
 * meaning, and decodes some passwords wrongly. `source` says where the text came from, since an error never quotes it.
 */
export async function readDatabaseUrl(text: string, source: string): Promise<DatabaseUrl> {
  const refuseIn =
    (where: string): Refuse =>
    (why) => {
      throw new ConfigError(`${where} ${why}`);
    };
  const refuse = refuseIn(source);
  const written = translate(splitConnectionString(text.trim(), refuse), refuse);
  const service = written.service ?? process.env.PGSERVICE;
  const own = {
    ...(service && translate(await readService(service, refuse), refuseIn(`the service "${service}"`))),
    ...written,
  };
  const inherited = environmentPairs().filter(([name]) => !(name in own));
  const parameters = { ...translate(inherited, refuseIn('a PG… variable of the environment')), ...own };

  for (const [name, known] of Object.entries(choices) as [Name, string[]][]) {
    const value = parameters[name]?.toLowerCase();
    if (value === undefined) continue;
    parameters[name] =
      known.find((each) => each.toLowerCase() === value) ??
      refuse(`has an unknown ${name}: write one of ${known.join(', ')}`);
  }
  for (const name of ['connect_timeout', 'keepalives', 'keepalives_idle'] as const) {
    if (!/^\s*[-+]?\d{1,9}\s*$/.test(parameters[name] ?? '0')) refuse(`has a ${name} that is not a whole number`);
  }
  const hosts = hostsOf(parameters, refuse);
  // libpq checks the peer of a Unix socket only.
  const refused = { ...unsupported, ...(hosts.some(({ socket }) => socket) && { requirepeer: /^/ }) };
  for (const [name, demands] of Object.entries(refused) as [Name, RegExp][]) {
    const value = parameters[name];
    if (value === undefined || !demands.test(value)) continue;
    refuse(`sets ${name}${name in own ? '' : ' through the environment'}, which the relay cannot follow: remove it`);
  }

  const timeout = Number(parameters.connect_timeout ?? 0);
  return {
    hosts,
    user: own.user,
    password: own.password,
    // libpq would wait for ever, and a relay would never try the next host or say what is wrong.
    connectTimeoutMs: (timeout > 0 ? Math.min(timeout, 3600) : 10) * 1000,
    authMethods: allowedMethods(parameters.require_auth, refuse),
    parameters,
  };
}

function allowedMethods(list: string | undefined, refuse: Refuse): string[] | undefined {
  if (list === undefined) return undefined;
  const entries = list.split(',');
  const negated = entries.every((entry) => entry.startsWith('!'));
  const named = negated ? entries.map((entry) => entry.slice(1)) : entries;
  if (!named.every((method) => authMethods.includes(method))) {
    refuse(`has an unknown require_auth: list some of ${authMethods.join(', ')}, with "!" before all or none`);
  }
  return authMethods.filter((method) => named.includes(method) !== negated);
}
