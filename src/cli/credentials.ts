import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Credentials, KeyRef } from '../outbox/sink.ts';
import { ConfigError } from '../spec/errors.ts';
import { readTlsMaterial } from '../tls/material.ts';

/** Reads a reference from `<directory>/<name>/<key>`, which is how a pod mounts it. */
export function fileCredentials(secretsDir: string | undefined, configMapsDir = secretsDir): Credentials {
  const secret = (ref: KeyRef): Promise<string> => read('Secret', secretsDir, ref);
  return {
    secret,
    async tls({ caSecretRef, caConfigMapRef, certSecretRef, keySecretRef }) {
      return readTlsMaterial({
        ca: caConfigMapRef
          ? await readBytes('ConfigMap', configMapsDir, caConfigMapRef)
          : caSecretRef && (await readBytes('Secret', secretsDir, caSecretRef)),
        cert: certSecretRef && (await readBytes('Secret', secretsDir, certSecretRef)),
        key: keySecretRef && (await readBytes('Secret', secretsDir, keySecretRef)),
      });
    },
  };
}

async function readBytes(
  kind: string,
  directory: string | undefined,
  ref: KeyRef,
): Promise<{ name: string; bytes: Buffer }> {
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
  return { name: what, bytes };
}

async function read(kind: string, directory: string | undefined, ref: KeyRef): Promise<string> {
  const { name: what, bytes } = await readBytes(kind, directory, ref);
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
