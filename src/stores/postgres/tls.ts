import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { ConfigError, messageOf } from '../../spec/errors.ts';
import type { DatabaseUrl } from './url.ts';

export interface TlsMaterial {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

/**
 * The ways to connect that `sslmode` allows, in the order that libpq tries them; `false` is plain text.
 * `declared` is the manifest's `database.tls`, which makes every mode verify-full.
 */
export async function tlsAttempts(
  url: DatabaseUrl,
  declared: TlsMaterial | undefined,
): Promise<(ConnectionOptions | false)[]> {
  if (url.host.startsWith('/')) return [false];
  if (url.sslMode === 'disable') {
    if (declared) throw new ConfigError('database.tls is set, but the URL says sslmode=disable: remove one of them');
    return [false];
  }
  const systemRoots = url.parameters.get('sslrootcert') === 'system';
  const ca = declared?.ca ?? (systemRoots ? undefined : await fileOf(url, 'sslrootcert'));
  const cert = declared?.cert ?? (await fileOf(url, 'sslcert'));
  const key = declared?.key ?? (await fileOf(url, 'sslkey'));
  const secureContext = contextOf(ca, cert, key, url.parameters.get('sslpassword') ?? undefined);

  const verifyFull = { secureContext, rejectUnauthorized: true };
  const verifyCa = { ...verifyFull, checkServerIdentity: () => undefined };
  const unverified = { secureContext, rejectUnauthorized: false };

  // `tls` means what it means for a sink: the name is checked, and without a CA of its own the system's are trusted.
  if (declared) return [verifyFull];
  if (url.sslMode === 'verify-ca') {
    if (ca === undefined)
      throw new ConfigError('sslmode=verify-ca needs a CA: set database.tls.caSecretRef, or sslrootcert in the URL');
    return [verifyCa];
  }
  if (url.sslMode === 'verify-full' || systemRoots) return [verifyFull];
  if (url.sslMode === 'require') return [ca === undefined ? unverified : verifyCa];
  if (ca !== undefined) return [verifyFull];
  return url.sslMode === 'allow' ? [false, unverified] : [unverified, false];
}

async function fileOf(url: DatabaseUrl, parameter: string): Promise<string | undefined> {
  const path = url.parameters.get(parameter) || process.env[`PG${parameter.toUpperCase()}`];
  if (!path) return undefined;
  return readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    throw new ConfigError(`the database URL's ${parameter} cannot be read from ${path} (${error.code})`);
  });
}

function contextOf(ca?: string, cert?: string, key?: string, passphrase?: string) {
  if ((cert === undefined) !== (key === undefined)) {
    throw new ConfigError('a client certificate for the database needs both the certificate and its key');
  }
  try {
    // Node passes over a CA that it cannot parse, and the server would then get the blame.
    if (ca !== undefined) new X509Certificate(ca);
  } catch {
    throw new ConfigError("the database's CA is not a PEM certificate: it must start with -----BEGIN CERTIFICATE-----");
  }
  try {
    return createSecureContext({ ca, cert, key, passphrase });
  } catch (error) {
    throw new ConfigError(
      `the database's client certificate and key are not a matching PEM pair (${messageOf(error)})`,
    );
  }
}
