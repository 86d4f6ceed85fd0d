import { unescape as decodeLeniently } from 'node:querystring';

/** A name and a value, as they were written. */
export type Pair = readonly [name: string, value: string];
/** Ends the reading. `why` continues a sentence that names the connection string, and never quotes a value. */
export type Refuse = (why: string) => never;

const unescaped = 'is not a valid URL: check the port, and percent-encode any / ? @ or % in the password';

/** `SSL Mode`, `sslMode` and `ssl-mode` are one name. The tables of parameters are written in this form. */
export const plain = (text: string): string => text.toLowerCase().replace(/[^a-z0-9]/g, '');

/** How an error names a parameter. An odd name may be a part of a password. */
export const shownName = (written: string): string => (/^[\w .;[\]-]{1,60}$/.test(written) ? written : 'a parameter');

/** Other drivers' values for ours. An empty one asks for nothing. */
export type Values = Readonly<Record<string, string>>;

export function flag(on: string, off: string): Values {
  return { true: on, 1: on, on, yes: on, false: off, 0: off, off, no: off };
}

/** Splits what follows a URL's `//`. The parts have libpq's names, and several hosts or ports are joined by commas. */
export function splitAfterScheme(rest: string, java: boolean, refuse: Refuse): { parts: Pair[]; parameters: Pair[] } {
  // libpq lets a password hold ? and #, but so misreads `db?user=me@corp`.
  const atInQuery = /^[^/@]*\?([^/@]*&)?(user|password)=[^/@]*@|^[^/@]*\?\w+=[^/]*$/.test(rest);
  const login = atInQuery ? '' : (/^[^/@]*@([^/?]*@)?/.exec(rest)?.[0] ?? '');
  const [, address = '', path = '', query = ''] = /^([^/?]*)\/?([^?]*)\??(.*)/.exec(rest.slice(login.length)) ?? [];
  // Otherwise a part of the password would be taken for the host or the database, and named in an error.
  if (path.includes('@') || address.includes('#') || /(^|&)[^=]*@/.test(query)) refuse(unescaped);
  if (/[&;]\w+=/.test(address + path)) refuse('has parameters that do not begin with "?"');

  const decode = (part: string): string => {
    try {
      return decodeURIComponent(part);
    } catch {
      return refuse(unescaped);
    }
  };
  const [, user = '', password = ''] = /^([^:]*):?(.*)@$/.exec(login) ?? [];
  const hosts = address
    .split(',')
    .map((each) => /^(?:\[(.+)\]|([^:[\]]*))(?::(\d*))?$/.exec(each) ?? refuse(unescaped));
  const parts = {
    user: decode(user),
    password: decode(password),
    host: hosts.map(([, ipv6, name]) => decode(ipv6 ?? name ?? '')).join(),
    port: hosts.map(([, , , port]) => port ?? '').join(),
    dbname: decode(path),
  };
  const parameters = splitQuery(java ? query.replaceAll('+', ' ') : query, refuse);
  return { parts: Object.entries(parts).filter(([, value]) => value !== ''), parameters };
}

function splitQuery(query: string, refuse: Refuse): Pair[] {
  return (query.match(/[^&]+/g) ?? []).map((parameter) => {
    const [, name = '', value] = /^([^=]*)(?:=(.*))?$/.exec(parameter) ?? [];
    // What follows would be lost in this parameter's value.
    if (!/password|^options$/i.test(name) && /[?;]\w+=/.test(value ?? '')) {
      refuse('has parameters that are not joined by "&"');
    }
    // To JDBC, a bare `ssl` is true.
    return [decodeLeniently(name), decodeLeniently(value ?? (name === 'ssl' ? 'true' : ''))];
  });
}
