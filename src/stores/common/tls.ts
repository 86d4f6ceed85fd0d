import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import tls, { type PeerCertificate } from 'node:tls';
import { ConfigError } from '../../spec/errors.ts';
import type { TlsFile } from '../../tls/material.ts';

/** The file that a URL's parameter names, or else the usual one if that exists. */
export async function fileOf(
  parameter: string,
  named: string | undefined,
  usual?: string,
): Promise<TlsFile | undefined> {
  const path = named ?? usual;
  if (path === undefined) return undefined;
  return readFile(path).then(
    (bytes) => ({ name: `${parameter} ${path}`, bytes }),
    (error) => (named === undefined ? undefined : unreadable(parameter, path, error)),
  );
}

export function unreadable(parameter: string, path: string, { code }: NodeJS.ErrnoException): never {
  // The key itself may have been written in place of its path.
  const shown = path.includes('-----') ? 'its value, which must be a path' : path;
  throw new ConfigError(`the database URL's ${parameter} cannot be read from ${shown} (${code})`);
}

/** libpq also finds an address among a certificate's DNS names, or in its common name if it lists no address. */
export function checkServerIdentity(host: string, certificate: PeerCertificate): Error | undefined {
  const names = certificate.subjectaltname?.split(', ') ?? [];
  const inCommonName = certificate.subject?.CN === host && !names.some((name) => name.startsWith('IP Address:'));
  if (isIP(host) && (names.includes(`DNS:${host}`) || inCommonName)) return undefined;
  return tls.checkServerIdentity(host, certificate);
}
