import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import type { TlsMaterial } from '../outbox/sink.ts';
import { ConfigError } from '../spec/errors.ts';

/** A certificate or a key, as it was stored. */
export interface TlsFile {
  /** How an error names it, such as `key "ca.crt" of Secret "db"`. */
  readonly name: string;
  readonly bytes: Buffer;
}

export interface TlsFiles {
  readonly ca?: TlsFile | undefined;
  readonly cert?: TlsFile | undefined;
  readonly key?: TlsFile | undefined;
  readonly passphrase?: string | undefined;
}

/**
 * Checks the files, and gives them as plain PEM. Node itself passes over a CA that it cannot read, so that the server
 * gets the blame, and reports a bad key in OpenSSL's words. No error quotes a file.
 */
export function readTlsMaterial({ ca, cert, key, passphrase }: TlsFiles): TlsMaterial {
  return {
    // Whoever names an intermediate CA trusts it, as Java and Go take it. OpenSSL would insist on its root.
    ...(ca && { ca: certificatesIn(ca).join(''), allowPartialTrustChain: true }),
    ...(cert && key && clientIdentity(cert, key, passphrase)),
  };
}

function clientIdentity(certFile: TlsFile, keyFile: TlsFile, passphrase: string | undefined): TlsMaterial {
  const chain = certificatesIn(certFile);
  const key = keyIn(keyFile, passphrase);
  const own = chain.find((pem) => new X509Certificate(pem).checkPrivateKey(key));
  if (own === undefined) {
    throw new ConfigError(
      `the private key in ${keyFile.name} does not belong to the certificate in ${certFile.name}: take both from one pair`,
    );
  }
  return {
    cert: [own, ...chain.filter((pem) => pem !== own)].join(''),
    key: key.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

function certificatesIn(file: TlsFile): string[] {
  const blocks = blocksIn(file.bytes).filter(({ label }) => label.endsWith('CERTIFICATE'));
  if (blocks.length === 0) return [derCertificate(file.bytes)?.toString() ?? refuse(file, 'certificate')];
  return blocks.map(({ pem }, index) => {
    if (attempt(() => new X509Certificate(pem))) return pem;
    throw new ConfigError(`certificate ${index + 1} in ${file.name} is damaged or cut short: copy it again`);
  });
}

function keyIn(file: TlsFile, passphrase: string | undefined): KeyObject {
  const block = blocksIn(file.bytes).find(({ label }) => /^((RSA|EC|ENCRYPTED) )?PRIVATE KEY$/.test(label));
  // Without a passphrase, OpenSSL might ask for one on the terminal.
  const secret = { passphrase: passphrase ?? '' };
  const key = block ? attempt(() => createPrivateKey({ key: block.pem, ...secret })) : derKey(file.bytes, passphrase);
  if (key) return key;
  if (block ? block.pem.includes('ENCRYPTED') : isEncryptedDer(file.bytes)) {
    throw new ConfigError(
      passphrase === undefined
        ? `${file.name} holds an encrypted private key: store it decrypted, as "openssl pkey -in FILE" prints it`
        : `sslpassword does not decrypt the private key in ${file.name}`,
    );
  }
  if (block) throw new ConfigError(`the private key in ${file.name} is damaged or cut short: copy it again`);
  return refuse(file, 'private key');
}

/** The PEM blocks, also where a template or a variable has flattened their lines or encoded them once more. */
function blocksIn(bytes: Buffer): { label: string; pem: string }[] {
  const stored = bytes.toString('latin1');
  const text = stored.includes('-----BEGIN ') ? stored : Buffer.from(stored, 'base64').toString('latin1');
  const blocks = text.replace(/\\+[nr]/g, '\n').matchAll(/-----BEGIN ([A-Z0-9 ]+)-----(.*?)(?=-----|$)/gs);
  return [...blocks].map(([, label = '', content = '']) => {
    // A key that is encrypted the traditional way has two headers before its body.
    const [, cipher, body = ''] = /^(?:.*DEK-Info: *(\S+))?(.*)$/s.exec(content) ?? [];
    const headers = cipher ? ['Proc-Type: 4,ENCRYPTED', `DEK-Info: ${cipher}`, ''] : [];
    const lines = body.replace(/\s/g, '').match(/.{1,64}/g) ?? [];
    return { label, pem: [`-----BEGIN ${label}-----`, ...headers, ...lines, `-----END ${label}-----\n`].join('\n') };
  });
}

const derCertificate = (bytes: Buffer): X509Certificate | undefined =>
  bytes[0] === 0x30 ? attempt(() => new X509Certificate(bytes)) : undefined;

const derKey = (key: Buffer, passphrase?: string): KeyObject | undefined =>
  (['pkcs8', 'pkcs1', 'sec1'] as const)
    .map((type) => attempt(() => createPrivateKey({ key, format: 'der', type, passphrase: passphrase ?? '' })))
    .find(Boolean);

const startOf = (bytes: Buffer): string => bytes.toString('hex', 0, 32);
/** A sequence in a sequence, which begins with an algorithm of PKCS#5 or PKCS#12. */
const isEncryptedDer = (bytes: Buffer): boolean =>
  /^30(..){1,3}30(..){1,2}06..2a864886f70d01(05|0c)/.test(startOf(bytes));

/** What else people store, by its first bytes in hex or the label of its last block. */
const otherForms: [RegExp, string][] = [
  [
    /^30(..){1,4}020103/,
    'it is a PKCS#12 file. Store its parts, as "openssl pkcs12 -in FILE -nokeys" and "-nocerts -nodes" print them',
  ],
  [
    /^(feedfeed|cececece)/,
    'it is a Java keystore. Convert it with "keytool -importkeystore -deststoretype PKCS12", and that with "openssl pkcs12 -nodes"',
  ],
  [/^PKCS7|^30(..){1,4}06092a864886f70d010702/, 'it is PKCS#7. Store what "openssl pkcs7 -print_certs" prints of it'],
  [/^(fffe|feff)/, 'it is UTF-16 text. Save it as UTF-8'],
  [/^OPENSSH/, 'it is an SSH key'],
  [/REQUEST$/, 'it is a request for a certificate, which a CA has yet to sign'],
  [/PUBLIC KEY$/, 'it is a public key'],
  [/PRIVATE KEY$/, 'it is a private key. Are the certificate and the key swapped?'],
  [/CERTIFICATE$/, 'it is a certificate. Are the certificate and the key swapped?'],
];

function refuse({ name, bytes }: TlsFile, wanted: 'certificate' | 'private key'): never {
  const derLabel = derCertificate(bytes) ? 'CERTIFICATE' : derKey(bytes) && 'PRIVATE KEY';
  const sign = blocksIn(bytes).at(-1)?.label ?? derLabel ?? startOf(bytes);
  const why = otherForms.find(([pattern]) => pattern.test(sign))?.[1];
  const usual = `store it as PEM, which starts with -----BEGIN ${wanted.toUpperCase()}-----`;
  throw new ConfigError(`${name} holds no ${wanted}: ${bytes.length === 0 ? 'it is empty' : (why ?? usual)}`);
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
