import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Pair, Refuse } from './syntax.ts';

/** Where libpq looks for a file that nobody named. A container's user may have no home. */
export function inHome(path: string): string | undefined {
  try {
    return join(homedir(), path);
  } catch {
    return undefined;
  }
}

async function linesOf(path: string): Promise<string[]> {
  return new TextDecoder().decode(await readFile(path)).split(/\r\n?|\n/);
}

/** A service's section, from the user's service file or else the system's. */
export async function readService(service: string, refuse: Refuse): Promise<Pair[]> {
  const { PGSERVICEFILE, PGSYSCONFDIR } = process.env;
  const paths = [PGSERVICEFILE || inHome('.pg_service.conf'), PGSYSCONFDIR && join(PGSYSCONFDIR, 'pg_service.conf')];
  for (const path of paths) {
    if (!path) continue;
    const lines = await linesOf(path).catch(({ code }: NodeJS.ErrnoException) =>
      code === 'ENOENT' && path !== PGSERVICEFILE
        ? []
        : refuse(`names a service, but ${path} cannot be read (${code})`),
    );
    const start = lines.findIndex((line) => line.trim().startsWith(`[${service}]`));
    if (start < 0) continue;
    const pairs: Pair[] = [];
    for (const [index, line] of [...lines.map((each) => each.trim()).entries()].slice(start + 1)) {
      if (line.startsWith('[')) break;
      if (line === '' || line.startsWith('#')) continue;
      const [, name = '', value = ''] =
        /^(?!service=)(\w+)=(.*)$/.exec(line) ??
        refuse(`names a service whose line ${index + 1} in ${path} is not name=value, or names another service`);
      // Here the first of two values holds.
      pairs.unshift([name, value]);
    }
    return pairs;
  }
  return refuse(`names the service "${service}", which no service file has: set PGSERVICEFILE to the file`);
}

/**
 * The password of the first line that fits `host:port:database:user`. libpq passes over a file that others can read,
 * which a mounted Secret usually is.
 */
export async function readPassword(passfile: string | undefined, wanted: string[]): Promise<string | undefined> {
  const path = passfile ?? inHome('.pgpass');
  if (path === undefined) return undefined;
  const lines = await linesOf(path).catch(({ code }: NodeJS.ErrnoException) => {
    if (passfile === undefined) return [];
    throw new Error(`the server asks for a password, and passfile cannot be read from ${path} (${code})`);
  });
  const unescaped = (field = ''): string => field.replace(/\\(.)/g, '$1');
  const entry = lines
    .filter((line) => !line.startsWith('#'))
    .map((line) => [...`${line}:`.matchAll(/((?:\\.|[^:])*):/g)].map(([, field]) => field))
    .find((fields) => fields.length > 4 && wanted.every((it, i) => fields[i] === '*' || unescaped(fields[i]) === it));
  return unescaped(entry?.[4]) || undefined;
}
