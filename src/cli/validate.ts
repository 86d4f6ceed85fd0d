import { ConfigError } from '../spec/errors.ts';
import { printable, toJson } from '../spec/printable.ts';
import { api } from '../spec/schema.ts';
import { unreachableRules } from '../spec/unreachable-rules.ts';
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
      resources: entries.map(({ name, line, resource, problems }) => {
        const warnings = resource ? unreachableRules(resource.spec) : [];
        return { name, line, valid: !!resource, problems, ...(warnings.length > 0 && { warnings }) };
      }),
    });
  } else {
    for (const { resource, name } of entries) {
      if (!resource) continue;
      console.log(printable(`${api.kind} "${name}" is valid`));
      for (const { path, message, fix } of unreachableRules(resource.spec)) {
        console.log(printable(`  warning: ${path}: ${message}: ${fix}`));
      }
    }
  }
  if (invalid.length > 0)
    throw new ConfigError(invalid.map((entry) => describeInvalid(options.file, entry)).join('\n'));
}

const printJson = (result: object): void => console.log(toJson(result, 2));
