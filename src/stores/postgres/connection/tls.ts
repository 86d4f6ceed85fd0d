import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import tls, { type ConnectionOptions, type SecureContext, type SecureVersion } from 'node:tls';
import type { TlsMaterial } from '../../../outbox/sink.ts';
import { ConfigError, messageOf } from '../../../spec/errors.ts';
import { readTlsMaterial, type TlsFile } from '../../../tls/material.ts';
import { checkServerIdentity, fileOf, unreadable } from '../../common/tls.ts';
import { inHome } from './files.ts';
import type { Name, Parameters } from './parameters.ts';

/** TLS with these options, or plain text. */
export type Transport = ConnectionOptions | false;

/**
 * The ways to connect over TCP that `sslmode` allows, in the order that libpq tries them. `declared` is the manifest's
 * `database.tls`, which makes every mode verify-full.
 */
export async function transportsOf(parameters: Parameters, declared: TlsMaterial | undefined): Promise<Transport[]> {
  const systemRoots = parameters.sslrootcert === 'system';
  const { sslmode = 'prefer' } = parameters;
  if (sslmode === 'disable' && (declared || systemRoots)) {
    const other = declared ? 'database.tls' : 'sslrootcert=system';
    throw new ConfigError(`${other} is set, but the URL says sslmode=disable: remove one of them`);
  }
  const required = declared !== undefined || systemRoots || /^(require|verify)/.test(sslmode);
  if (parameters.sslnegotiation === 'direct' && !required) {
    throw new ConfigError('sslnegotiation=direct allows no plain text: set sslmode to require or stricter');
  }
  if (sslmode === 'disable') return [false];

  /** libpq's own files in the home folder count only where the manifest is silent. */
  const file = (name: Name, usual: string | false): Promise<TlsFile | undefined> =>
    fileOf(name, parameters[name], usual && !declared ? inHome(`.postgresql/${usual}`) : undefined);
  const ca = declared?.ca || systemRoots ? undefined : await file('sslrootcert', required && 'root.crt');
  const ownIdentity = !declared?.cert && parameters.sslcertmode !== 'disable';
  const cert = ownIdentity ? await file('sslcert', 'postgresql.crt') : undefined;
  const key = cert && (await file('sslkey', 'postgresql.key'));
  if (ownIdentity && !key && (cert || parameters.sslkey)) {
    throw new ConfigError(
      "a client certificate needs both sslcert and sslkey. If sslcert is the server's CA, as in Prisma, write sslrootcert",
    );
  }
  const material = {
    ...(systemRoots && { ca: systemCertificates() }),
    ...readTlsMaterial({ ca, cert, key, passphrase: parameters.sslpassword }),
    ...declared,
  };
  const revoked = [await file('sslcrl', !!ca && !parameters.sslcrldir && 'root.crl'), ...(await listsIn(parameters))];
  const secureContext = contextOf(material, parameters, revoked);

  const verifyFull = { secureContext, rejectUnauthorized: true, checkServerIdentity };
  const verifyCa = { ...verifyFull, checkServerIdentity: () => undefined };
  const unverified = { secureContext, rejectUnauthorized: false };

  // `tls` means what it means for a sink: the name is checked, and without a CA of its own the public ones are trusted.
  if (declared || systemRoots || sslmode === 'verify-full') return [verifyFull];
  if (sslmode === 'verify-ca' && !ca) {
    throw new ConfigError('sslmode=verify-ca needs a CA: set database.tls.caSecretRef, or sslrootcert in the URL');
  }
  if (required) return [ca ? verifyCa : unverified];
  if (ca) return [verifyFull];
  return sslmode === 'allow' ? [false, unverified] : [unverified, false];
}

/** The revocation lists of a folder, under the names that `openssl rehash` gives them. */
async function listsIn({ sslcrldir }: Parameters): Promise<(TlsFile | undefined)[]> {
  if (sslcrldir === undefined) return [];
  const names = await readdir(sslcrldir).catch((error) => unreadable('sslcrldir', sslcrldir, error));
  const lists = names.filter((name) => /\.r\d+$/.test(name));
  if (lists.length === 0) throw new ConfigError(`sslcrldir ${sslcrldir} has no list: run "openssl rehash" on it`);
  return Promise.all(lists.map((name) => fileOf('sslcrldir', join(sslcrldir, name))));
}

/** Node trusts its own copy of the public CAs. From version 22.15 it can also read the system's. */
function systemCertificates(): string[] | undefined {
  const { getCACertificates } = tls as { getCACertificates?: (store: string) => string[] };
  return getCACertificates && [...new Set([...getCACertificates('default'), ...getCACertificates('system')])];
}

function contextOf(
  material: tls.SecureContextOptions,
  parameters: Parameters,
  revoked: (TlsFile | undefined)[],
): SecureContext {
  // Node reads only the first list of a file.
  const crl = revoked.flatMap((file) => {
    const lists = file ? file.bytes.toString().match(/-----BEGIN X509 CRL-----[^-]*-----END X509 CRL-----/g) : [];
    if (!lists) throw new ConfigError(`${file?.name} holds no revocation list in PEM`);
    return lists;
  });
  try {
    return tls.createSecureContext({
      ...material,
      crl,
      minVersion: parameters.ssl_min_protocol_version as SecureVersion | undefined,
      maxVersion: parameters.ssl_max_protocol_version as SecureVersion | undefined,
    });
  } catch (error) {
    throw new ConfigError(`the database's TLS files cannot be used (${messageOf(error)})`);
  }
}
