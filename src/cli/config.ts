import type { Credentials } from '../outbox/sink.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import { fileCredentials } from './credentials.ts';
import { readManifest } from './manifest.ts';

/** The flags of every command that takes a manifest. */
export interface ConfigOptions {
  readonly file?: string;
  /** Picks one resource from a file that holds several. */
  readonly name?: string;
  readonly secretsDir?: string;
  readonly configMapsDir?: string;
}

export interface Config {
  readonly resource: OutboxRelay;
  readonly credentials: Credentials;
  /** `DATABASE_URL`, which overrides the manifest's reference. */
  readonly databaseUrl: string | undefined;
}

export async function loadConfig(options: ConfigOptions): Promise<Config> {
  return {
    resource: await readManifest(options),
    credentials: fileCredentials(options.secretsDir, options.configMapsDir),
    databaseUrl: process.env.DATABASE_URL || undefined,
  };
}
