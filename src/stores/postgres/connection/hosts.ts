import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import type { Parameters } from './parameters.ts';
import type { Refuse } from './syntax.ts';

/** One of the servers that a URL lists. */
export interface Host {
  /** What its certificate must name, or a socket's folder. */
  readonly name: string;
  /** What is dialled, which differs under `hostaddr`. */
  readonly address: string;
  readonly port: number;
  /** The path, if it is a Unix socket. */
  readonly socket: string | undefined;
}

/** Where builds of libpq look when no host is named. */
export const usualSocketFolders = ['/var/run/postgresql', '/tmp'];

export function hostsOf({ host, hostaddr, port }: Parameters, refuse: Refuse): Host[] {
  const [names, addresses, ports] = [host, hostaddr, port].map((list) => list?.split(',').map((each) => each.trim()));
  const count = (addresses ?? names ?? ['']).length;
  if (names && names.length !== count) refuse(`has ${names.length} of host and ${count} of hostaddr: give as many`);
  if (ports && ports.length !== 1 && ports.length !== count) {
    refuse(`has ${ports.length} of port and ${count} of host: give one port, or one for each host`);
  }
  return Array.from({ length: count }, (_, index) => {
    // Npgsql and SQLAlchemy write a port behind its host.
    const [, ipv6, named, ownPort] = /^(?:\[(.+)\]|([^:/@]+))(?::(\d+))?$/.exec(names?.[index] ?? '') ?? [];
    const portText = ownPort ?? (ports?.[ports.length === 1 ? 0 : index] || '5432');
    const port = /^\+?\d+$/.test(portText) ? Number(portText) : 0;
    if (port < 1 || port > 65535) refuse('has a port that is not between 1 and 65535');
    const address = addresses?.[index];
    if (address && !isIP(address)) refuse('has a hostaddr that is not an IP address');

    const socketIn = (folder: string): string => `${folder.replace(/^@/, '\0')}/.s.PGSQL.${port}`;
    const name =
      (ipv6 ?? named ?? names?.[index]) ||
      address ||
      (usualSocketFolders.find((folder) => existsSync(socketIn(folder))) ?? 'localhost');
    return {
      name,
      address: address || name,
      port,
      socket: !address && /^[/@]/.test(name) ? socketIn(name) : undefined,
    };
  });
}

export function describeHost({ address, port }: Host): string {
  return isIP(address) === 6 ? `[${address}]:${port}` : `${address}:${port}`;
}
