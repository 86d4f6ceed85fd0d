import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Credentials, KeyRef } from '../outbox/sink.ts';
import { ConfigError } from '../spec/errors.ts';

/** Reads a reference from `<directory>/<name>/<key>`, which is how a pod mounts it. */
export function fileCredentials(secretsDir: string | undefined, configMapsDir = secretsDir): Credentials {
  const secret = (ref: KeyRef): Promise<string> => read('Secret', secretsDir, ref);
  return {
    secret,
    async tls(refs) {
      return {
        ...(refs.caSecretRef && { ca: await secret(refs.caSecretRef) }),
        ...(refs.caConfigMapRef && { ca: await read('ConfigMap', configMapsDir, refs.caConfigMapRef) }),
        ...(refs.certSecretRef && { cert: await secret(refs.certSecretRef) }),
        ...(refs.keySecretRef && { key: await secret(refs.keySecretRef) }),
      };
    },
  };
}

async function read(kind: string, directory: string | undefined, ref: KeyRef): Promise<string> {
  const what = `key "${ref.key}" of ${kind} "${ref.name}"`;
  if (directory === undefined) {
    throw new ConfigError(`${what} is needed: pass --secrets-dir DIR, with the value in DIR/${ref.name}/${ref.key}`);
  }
  const path = join(directory, ref.name, ref.key);
  const bytes = await readFile(path).catch((error: NodeJS.ErrnoException) => {
    throw new ConfigError(
      error.code === 'ENOENT'
        ? `${kind} "${ref.name}" is missing, or has no key "${ref.key}" (nothing at ${path})`
        : `${what} cannot be read from ${path} (${error.code})`,
    );
  });
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new ConfigError(`${what} is not UTF-8 text: save it as UTF-8`);
  }
  // Editors and `echo` end a file with a line break that is no part of the value.
  const value = text.replace(/[\r\n]+$/, '');
  if (value === '') throw new ConfigError(`${what} is empty`);
  return value;
}
