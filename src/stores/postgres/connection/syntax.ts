import { type Pair, type Refuse, splitAfterScheme } from '../../common/url-syntax.ts';

export type { Pair, Refuse };

/** libpq's two schemes, and those of JDBC, R2DBC, SQLAlchemy, Django and PHP. */
const scheme = /^(jdbc:|r2dbc:(?:pool:)?)?(?:postgres|postgresql|postgis|pgsql)(\+\w+)?:\/\//i;
const unknownForm =
  'is not a PostgreSQL URL: write postgres://user:password@host:5432/database, on one line and without quotes, ' +
  'or host=… user=… dbname=…';

/** Splits a URL, libpq's `host=… dbname=…` or Npgsql's `Host=…;Database=…`. Later pairs override earlier ones. */
export function splitConnectionString(text: string, refuse: Refuse): Pair[] {
  if (scheme.test(text)) return /[\r\n]/.test(text) ? refuse(unknownForm) : splitUrl(text, refuse);
  const pairs = splitAtSemicolons(text.replace(/^pgsql:/, '')) ?? splitAtSpaces(text);
  // A line such as `URL=postgres://…` would otherwise name nothing, and lead to the default server.
  const namesSomething = pairs?.some(([name]) => /^(host|hostaddr|server|port|service|dbname|user)$/i.test(name));
  return pairs && namesSomething ? pairs : refuse(unknownForm);
}

function splitUrl(text: string, refuse: Refuse): Pair[] {
  const [prefix = '', java, pythonDriver] = scheme.exec(text) ?? [];
  const { parts, parameters } = splitAfterScheme(text.slice(prefix.length), java !== undefined, refuse);
  return [...parts, ...(java ? asJdbcReads(parameters) : joinRepeatedHosts(parameters, pythonDriver !== undefined))];
}

/** Its `ssl=true` checks the certificate, where libpq's does not. */
function asJdbcReads(pairs: Pair[]): Pair[] {
  if (pairs.some(([name, value]) => /^sslmode$/i.test(name) || value.endsWith('NonValidatingFactory'))) return pairs;
  return pairs.map(([name, value]) =>
    name === 'ssl' && /^(true)?$/i.test(value) ? [name, 'verify-full'] : [name, value],
  );
}

/** SQLAlchemy lists hosts as `host=a:5432&host=b:5432`. To libpq, the last one is the only one. */
function joinRepeatedHosts(pairs: Pair[], isSqlAlchemy: boolean): Pair[] {
  const hosts = pairs.filter(([name]) => name === 'host').map(([, value]) => value);
  const isList = hosts.length > 1 && (isSqlAlchemy || hosts.some((host) => /^[^:]+:\d+$/.test(host)));
  return isList ? [...pairs, ['host', hosts.join()]] : pairs;
}

function splitAtSpaces(text: string): Pair[] | undefined {
  const found = matchWhole(text, /([^\s=]+)\s*=\s*(?:'((?:\\.|[^\\'])*)'|(?!')((?:\\.|[^\s\\])*)(?!\S))\s*/gsy);
  return found?.map(([, name = '', quoted, bare]) => [name, (quoted ?? bare ?? '').replace(/\\(.)/gs, '$1')]);
}

function splitAtSemicolons(text: string): Pair[] | undefined {
  if (!/^[\w ]+= *[^\s;]*\s*;/.test(text)) return undefined;
  const found = matchWhole(text, /([\w ]+)= *(?:"((?:""|[^"])*)" *|'((?:''|[^'])*)' *|([^;]*))(?:;[;\s]*|$)/gy);
  const pairs = found?.map(
    ([, name = '', double, single, bare = '']): Pair => [
      name.trim(),
      double?.replaceAll('""', '"') ?? single?.replaceAll("''", "'") ?? bare.trim(),
    ],
  );
  return pairs?.some(([name]) => /^(host|server)$/i.test(name)) ? pairs : undefined;
}

/** The matches of a sticky pattern, if together they are all of the text. */
function matchWhole(text: string, pattern: RegExp): RegExpMatchArray[] | undefined {
  const found = [...text.matchAll(pattern)];
  return found.map(([whole]) => whole).join('') === text ? found : undefined;
}
