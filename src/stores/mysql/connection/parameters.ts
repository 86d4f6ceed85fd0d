import { flag, type Pair, plain, type Refuse, shownName, type Values } from '../../common/url-syntax.ts';

/** From the weakest to the strictest. */
const sslModes = ['DISABLED', 'PREFERRED', 'REQUIRED', 'VERIFY_CA', 'VERIFY_IDENTITY'] as const;

type Name =
  | ('host' | 'port' | 'socket' | 'database' | 'user' | 'password')
  | ('ssl-mode' | 'ssl-ca' | 'ssl-cert' | 'ssl-key' | 'sslpassword')
  | ('get-server-public-key' | 'server-public-key-path');

/** In the spelling of the `mysql` client. */
export type Parameters = Partial<Record<Name, string>>;

const modes: Values = {
  ...Object.fromEntries(sslModes.map((mode) => [plain(mode), mode])),
  ...{ disable: 'DISABLED', none: 'DISABLED', prefer: 'PREFERRED', verifyfull: 'VERIFY_IDENTITY' },
  ...{ require: 'REQUIRED', trust: 'REQUIRED', skipverify: 'REQUIRED', noverify: 'REQUIRED' },
};
/** mysql2 takes JSON, and verifies unless that says otherwise. */
const json: Values = {
  '': 'VERIFY_IDENTITY',
  rejectunauthorizedtrue: 'VERIFY_IDENTITY',
  rejectunauthorizedfalse: 'REQUIRED',
};

const spellings: [names: string, means: Name, values?: Values][] = [
  ['sslmode', 'ssl-mode', modes],
  ['ssl usessl usetls sslenabled encrypt', 'ssl-mode', { ...modes, ...json, ...flag('REQUIRED', 'DISABLED') }],
  // To Go's driver, `tls=true` checks the certificate and its name.
  ['tls', 'ssl-mode', { ...modes, ...flag('VERIFY_IDENTITY', 'DISABLED') }],
  ['requiressl sslrequired', 'ssl-mode', flag('REQUIRED', '')],
  ['ssldisabled', 'ssl-mode', flag('DISABLED', '')],
  ['verifyservercertificate sslverifycert', 'ssl-mode', flag('VERIFY_CA', '')],
  ['sslverifyidentity sslverifyservercert sslcheckhostname sslverify', 'ssl-mode', flag('VERIFY_IDENTITY', '')],
  ['rejectunauthorized sslrejectunauthorized', 'ssl-mode', flag('VERIFY_IDENTITY', '')],
  ['trustservercertificate', 'ssl-mode', flag('', 'VERIFY_IDENTITY')],
  ['sslaccept', 'ssl-mode', { strict: 'VERIFY_IDENTITY', acceptinvalidcerts: 'REQUIRED' }],
  ['sslca sslrootcert serversslcert', 'ssl-ca'],
  ['sslcert', 'ssl-cert'],
  ['sslkey', 'ssl-key'],
  ['sslpassword', 'sslpassword'],
  ['getserverpublickey allowpublickeyretrieval', 'get-server-public-key', flag('true', '')],
  ['serverpublickeypath serverrsapublickeyfile', 'server-public-key-path'],
  ['host', 'host'],
  ['port', 'port'],
  ['socket socketpath unixsocket localsocket', 'socket'],
  ['database dbname db', 'database'],
  ['user username uid', 'user'],
  ['password passwd pwd', 'password'],
];

/** An unknown name that may bear on security, the schema or the choice of server. */
const weighty = new RegExp(
  'ssl|tls|cert|crl|crypt|cipher|secur|trust|verif|auth|keystore|schema|searchpath|database|host|server|sock|pipe|' +
    'protocol|srv|proxy|target|primary|replica|balanc|failover|cloudsql|instance|endpoint|loginpath|optionfile|defaults?(extra)?(file|group)',
);
/** Names that look so, and do not. */
const harmless = new Set([
  ...['servertimezone', 'serverversion', 'useserverprepstmts', 'cacheserverconfiguration', 'sockettimeout'],
  ...['createdatabaseifnotexist', 'nulldatabasemeanscurrent', 'useinformationschema', 'persistsecurityinfo'],
  ...['failoverreadonly', 'authplugin'],
]);

/**
 * Reads what any driver wrote. The URL is often the application's own, so a parameter that tunes another driver, such
 * as `charset` or `parseTime`, is passed over.
 */
export function translate(pairs: readonly Pair[], refuse: Refuse): Parameters {
  const parameters: Parameters = {};
  const modesAskedFor: [shown: string, mode: string][] = [];
  for (const [written, text] of pairs) {
    const [key, shown] = [plain(written), shownName(written)];
    if (text.includes('\0')) refuse(`has a NUL character in ${shown}`);
    const [, name, values] = spellings.find(([names]) => names.split(' ').includes(key)) ?? [];
    const asksForTls = /^(required?|verify(ca|full|identity))$/.test(plain(text));
    if (name === undefined && ((weighty.test(key) && !harmless.has(key)) || asksForTls)) {
      refuse(
        `sets ${shown}, which the relay cannot follow: remove it, and use ssl-mode, database.tls or database.schema`,
      );
    }
    if (name === undefined || text === '') continue;
    if (values && !Object.hasOwn(values, plain(text))) {
      refuse(
        `has an unknown ${shown}: write ${name} as ${name === 'ssl-mode' ? sslModes.join(', ') : 'true or false'}`,
      );
    }
    const value = values?.[plain(text)] ?? text;
    if (value === '') continue;
    if (name === 'ssl-mode') modesAskedFor.push([shown, value]);
    else parameters[name] = value;
  }

  const asked = new Set(modesAskedFor.map(([, mode]) => mode));
  if (asked.has('DISABLED') && asked.size > 1) {
    refuse(`turns TLS both on and off, with ${modesAskedFor.map(([shown]) => shown).join(' and ')}: keep one`);
  }
  return { ...parameters, 'ssl-mode': sslModes.findLast((mode) => asked.has(mode)) };
}
