import { type ConnectionOptions, createSecureContext } from 'node:tls';
import type { TlsMaterial } from '../../../outbox/sink.ts';
import { ConfigError, messageOf } from '../../../spec/errors.ts';
import { readTlsMaterial } from '../../../tls/material.ts';
import { checkServerIdentity, fileOf } from '../../common/tls.ts';
import type { DatabaseUrl } from './url.ts';

export interface Encryption {
  readonly options: ConnectionOptions;
  /** Otherwise a server that offers no TLS is spoken to in plain text. */
  readonly required: boolean;
}

/** `declared` is the manifest's `database.tls`, which makes every mode VERIFY_IDENTITY. */
export async function encryptionOf(url: DatabaseUrl, declared?: TlsMaterial): Promise<Encryption | undefined> {
  const asked = url['ssl-mode'];
  if (asked === 'DISABLED' && declared) {
    throw new ConfigError('database.tls is set, but the URL turns TLS off: remove one of them');
  }
  // A Unix socket is never encrypted.
  if (asked === 'DISABLED' || url.socket) return undefined;

  const ca = declared?.ca ? undefined : await fileOf('ssl-ca', url['ssl-ca']);
  const cert = declared?.cert ? undefined : await fileOf('ssl-cert', url['ssl-cert']);
  const key = declared?.cert ? undefined : await fileOf('ssl-key', url['ssl-key']);
  if (!cert !== !key) {
    throw new ConfigError(
      "a client certificate needs both ssl-cert and ssl-key. If sslcert is the server's CA, as in Prisma, write ssl-ca",
    );
  }
  if (asked === 'VERIFY_CA' && !ca && !declared) {
    throw new ConfigError('ssl-mode=VERIFY_CA needs a CA: set database.tls.caSecretRef, or ssl-ca in the URL');
  }
  const material = { ...readTlsMaterial({ ca, cert, key, passphrase: url.sslpassword }), ...declared };
  const checksName = declared !== undefined || asked === 'VERIFY_IDENTITY';
  // Whoever names a CA means it to be used.
  const rejectUnauthorized = checksName || ca !== undefined;
  try {
    return {
      options: {
        secureContext: createSecureContext(material),
        rejectUnauthorized,
        checkServerIdentity: (_, certificate) => (checksName ? checkServerIdentity(url.host, certificate) : undefined),
      },
      required: rejectUnauthorized || asked === 'REQUIRED',
    };
  } catch (error) {
    throw new ConfigError(`the database's TLS files cannot be used (${messageOf(error)})`);
  }
}
