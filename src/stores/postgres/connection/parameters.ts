import { flag, type Pair, plain, type Refuse, shownName, type Values } from '../../common/url-syntax.ts';

/** The parameters of libpq 18, each with the variable that stands in for it. `schema` is other drivers'. */
export const variables = {
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  passfile: 'PGPASSFILE',
  service: 'PGSERVICE',
  options: 'PGOPTIONS',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
  load_balance_hosts: 'PGLOADBALANCEHOSTS',
  keepalives: '',
  keepalives_idle: '',
  channel_binding: 'PGCHANNELBINDING',
  require_auth: 'PGREQUIREAUTH',
  sslmode: 'PGSSLMODE',
  sslnegotiation: 'PGSSLNEGOTIATION',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  sslpassword: '',
  sslcertmode: 'PGSSLCERTMODE',
  sslcrl: 'PGSSLCRL',
  sslcrldir: 'PGSSLCRLDIR',
  sslsni: 'PGSSLSNI',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  ssl_max_protocol_version: 'PGSSLMAXPROTOCOLVERSION',
  schema: '',
  // These are read only to refuse what the relay cannot do.
  requirepeer: 'PGREQUIREPEER',
  gssencmode: 'PGGSSENCMODE',
  min_protocol_version: 'PGMINPROTOCOLVERSION',
  replication: '',
  scram_client_key: '',
  scram_server_key: '',
};

export type Name = keyof typeof variables;
export type Parameters = Partial<Record<Name, string>>;

/** From the weakest to the strictest. */
export const sslModes = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;

const own = (...values: readonly string[]): Values => Object.fromEntries(values.map((value) => [plain(value), value]));

const modes: Values = {
  ...own(...sslModes),
  ...{ disabled: 'disable', preferred: 'prefer', required: 'require', noverify: 'require' },
  verifyidentity: 'verify-full',
};
const targets: Values = {
  ...own('any', 'read-write', 'read-only', 'primary', 'standby', 'prefer-standby'),
  ...{ master: 'primary', preferprimary: 'any', secondary: 'standby', slave: 'standby' },
  ...{ prefersecondary: 'prefer-standby', preferslave: 'prefer-standby' },
};
const nonValidating = 'orgpostgresqlsslnonvalidatingfactory';

const spellings: [names: string, means: Name, values?: Values][] = [
  ['sslmode', 'sslmode', modes],
  ['ssl tls usessl usetls sslenabled encrypt', 'sslmode', { ...modes, ...flag('require', 'disable') }],
  ['requiressl sslrequired', 'sslmode', flag('require', '')],
  ['rejectunauthorized sslrejectunauthorized sslverify', 'sslmode', flag('verify-full', '')],
  ['trustservercertificate', 'sslmode', flag('', 'verify-full')],
  ['sslaccept', 'sslmode', { strict: 'verify-full', acceptinvalidcerts: '' }],
  ['sslfactory', 'sslmode', { [nonValidating]: '', orgpostgresqlssllibpqfactory: '' }],
  ['sslca rootcertificate', 'sslrootcert'],
  ['sslcertificate', 'sslcert'],
  ['sslsni', 'sslsni', flag('1', '0')],
  ['gssencryptionmode', 'gssencmode'],
  ['server', 'host'],
  ['database db', 'dbname'],
  ['username userid uid', 'user'],
  ['pwd', 'password'],
  ['targetsessionattrs targetsessionattributes targetservertype', 'target_session_attrs', targets],
  ['loadbalancehosts', 'load_balance_hosts', { ...own('disable', 'random'), ...flag('random', 'disable') }],
  ['currentschema searchpath schemasearchpath defaultschema', 'schema'],
  ...(Object.keys(variables) as Name[]).map((name): [string, Name] => [plain(name), name]),
];

/** An unknown name that may bear on security, the schema or the choice of server. */
const weighty =
  /ssl|tls|cert|crl|crypt|secur|trust|verif|auth|gss|krb|kerberos|binding|schema|searchpath|host|server|sock|target|primary|standby|replica|balanc|cloudsql|instance|endpoint|database|dbname|^(pg)?ports?$/;
/** Names that look so, and do not. */
const harmless = new Set([
  ...['sslcompression', 'sslkeylogfile', 'krbsrvname', 'gsslib', 'gssdelegation', 'uselibpqcompat'],
  ...['sockettimeout', 'sslresponsetimeout', 'gssresponsetimeout', 'hostrecheckseconds', 'persistsecurityinfo'],
  ...['serverversion', 'assumeminserverversion', 'servercompatibilitymode', 'logservererrordetail', 'schemacachepath'],
]);

/**
 * Gives libpq's parameters for what any driver wrote. The URL is often the application's own, so a parameter that
 * tunes another driver, such as `connection_limit`, is passed over.
 */
export function translate(pairs: readonly Pair[], refuse: Refuse): Parameters {
  const parameters: Parameters = {};
  const modesAskedFor = new Map<string, string>();
  for (const [written, text] of pairs) {
    const key = plain(written);
    const shown = shownName(written);
    if (text.includes('\0')) refuse(`has a NUL character in ${shown}`);
    const [, name, values] = spellings.find(([names]) => names.split(' ').includes(key)) ?? [];
    if (name === undefined) {
      if ((weighty.test(key) && !harmless.has(key)) || /^(require|verify(ca|full))$/.test(plain(text))) {
        refuse(`sets ${shown}, which the relay cannot follow: remove it, or say the same with a parameter of libpq`);
      }
      continue;
    }
    if (text === '') continue;
    if (values && !Object.hasOwn(values, plain(text))) {
      const known = name === 'sslmode' ? sslModes : [...new Set(Object.values(values))];
      refuse(`has an unknown ${shown}: write ${name} as one of ${known.join(', ')}`);
    }
    const value = values?.[plain(text)] ?? text;
    if (value === '') continue;
    if (name === 'sslmode') modesAskedFor.set(shown, value);
    // Prisma's is one exact name. The others are a search path, as SQL writes it.
    else parameters[name] = key === 'schema' ? `"${value.replaceAll('"', '""')}"` : value;
  }

  const asked = new Set(modesAskedFor.values());
  if (asked.has('disable') && asked.size > 1) {
    refuse(`turns TLS both on and off, with ${[...modesAskedFor.keys()].join(' and ')}: keep one`);
  }
  const sslmode = sslModes.findLast((mode) => asked.has(mode));
  return { ...parameters, ...(sslmode && { sslmode }) };
}

export function environmentPairs(): Pair[] {
  const pairs = Object.entries(variables).map(([name, variable]): Pair => [name, process.env[variable] ?? '']);
  return process.env.PGSSLMODE ? pairs : [...pairs, ['requiressl', process.env.PGREQUIRESSL ?? '']];
}
