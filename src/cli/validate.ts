import { ConfigError } from '../spec/errors.ts';
import { printable, toJson } from '../spec/printable.ts';
import { api } from '../spec/schema.ts';
import { describeInvalid, type ManifestOptions, readEntries } from './manifest.ts';

export interface ValidateOptions extends ManifestOptions {
  readonly json?: boolean;
}

/** Checks every OutboxRelay in the file. It reads no Secret and opens no connection. */
export async function validate(options: ValidateOptions): Promise<void> {
  const entries = await readEntries(options).catch((error: unknown) => {
    if (options.json && error instanceof ConfigError) printJson({ valid: false, error: error.message, resources: [] });
    throw error;
  });
  const invalid = entries.filter((entry) => !entry.resource);
  if (options.json) {
    printJson({
      valid: invalid.length === 0,
      resources: entries.map(({ name, line, resource, problems }) => ({ name, line, valid: !!resource, problems })),
    });
  } else {
    for (const { resource, name } of entries) if (resource) console.log(printable(`${api.kind} "${name}" is valid`));
  }
  if (invalid.length > 0)
    throw new ConfigError(invalid.map((entry) => describeInvalid(options.file, entry)).join('\n'));
}

const printJson = (result: object): void => console.log(toJson(result, 2));
