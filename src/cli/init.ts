import { getProperties } from 'properties-file';
import { draftsForConnector } from '../admin/init/connector/index.ts';
import { findConnector } from '../admin/init/connector/sources.ts';
import type { Draft } from '../admin/init/draft.ts';
import { setSink, startDraft } from '../admin/init/frame.ts';
import { draftForTable } from '../admin/init/table/index.ts';
import type { Wishes } from '../admin/init/wishes.ts';
import type { Survey } from '../outbox/survey.ts';
import { ConfigError, messageOf } from '../spec/errors.ts';
import { checkResource } from '../spec/parse.ts';
import { printable } from '../spec/printable.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import { exampleSink } from '../spec/sinks.ts';
import { loadDriver } from '../stores/index.ts';
import { fileCredentials } from './credentials.ts';
import { remarkText, toYaml } from './init-yaml.ts';
import { documentsOf, readText } from './manifest.ts';
import { write } from './terminal.ts';

export interface InitFlags extends Omit<Wishes, 'sink'> {
  readonly connector?: string;
  readonly worker?: string;
  /** An entry of `spec.sinks` as YAML. */
  readonly sink?: string;
  readonly secretsDir?: string;
}

/** Prints the manifest alone on standard output, and nothing there unless it is whole and valid. */
export async function init(flags: InitFlags): Promise<void> {
  const drafts = await draftsFor(flags).catch((error) => {
    throw new (error instanceof ConfigError ? ConfigError : Error)(printable(messageOf(error)), { cause: error });
  });
  for (const draft of drafts) checked(draft);
  await write(drafts.map(toYaml).join('---\n'));
  const warnings = drafts.flatMap(({ remarks }) => remarks.filter(({ loud }) => loud));
  for (const line of new Set(warnings.map((remark) => remarkText(remark, remark.path)))) console.error(line);
}

async function draftsFor(flags: InitFlags): Promise<Draft[]> {
  const wishes = { ...flags, sink: flags.sink === undefined ? undefined : sinkIn(flags.sink) };
  if (flags.connector === undefined && (flags.worker ?? flags.keyConverter ?? flags.valueConverter) !== undefined) {
    throw new ConfigError('--worker, --key-converter and --value-converter describe a connector: pass --connector');
  }
  const worker = flags.worker === undefined ? undefined : await readDocuments(flags.worker);
  const connector =
    flags.connector === undefined ? undefined : findConnector(await readDocuments(flags.connector), worker, flags.name);
  const survey = await openSurvey(wishes, flags.secretsDir);
  try {
    if (connector) return await draftsForConnector(connector, survey, wishes);
    if (survey) return [await draftForTable(survey, wishes)];
    throw new ConfigError(
      "set DATABASE_URL to read a table, or pass --connector FILE with a Debezium connector's settings",
    );
  } finally {
    await survey?.close();
  }
}

/** Only the database that the person gives is connected to, and never one that a connector's file names. */
async function openSurvey(wishes: Wishes, secretsDir: string | undefined): Promise<Survey | undefined> {
  const databaseUrl = process.env.DATABASE_URL || undefined;
  if (databaseUrl === undefined && !(wishes.databaseSecret && secretsDir)) return undefined;
  const draft = startDraft('init', undefined, wishes);
  setSink(draft, wishes);
  const driver = await loadDriver({ resource: checked(draft), credentials: fileCredentials(secretsDir), databaseUrl });
  return driver.openSurvey();
}

function checked(draft: Draft): OutboxRelay {
  const { resource, problems } = checkResource(JSON.parse(JSON.stringify(draft.manifest)));
  if (resource) return resource;
  const list = problems.map(({ path, message }) => `${path}: ${message}`).join('; ');
  throw new ConfigError(printable(`the manifest would not be valid: ${list}`));
}

function sinkIn(text: string): object {
  const value = documentsOf('--sink', text)[0]?.value;
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value;
  throw new ConfigError(`--sink takes an entry of spec.sinks, such as '${JSON.stringify(exampleSink('events'))}'`);
}

/** A file of JSON, of YAML or of Java properties. Its name need not say which, as it may be standard input. */
async function readDocuments(file: string): Promise<unknown[]> {
  const text = await readText(file);
  const isYaml = /^\s*(- )?(kind:\s|(config|debezium|quarkus):\s*$)/m.test(text);
  if (/^\s*[{[]/.test(text) || (/"connector\.class"\s*:/.test(text) && !isYaml)) {
    try {
      return [JSON.parse(text)];
    } catch (error) {
      // The parser's own message quotes the text, which may hold a password.
      const position = /at position (\d+)/.exec(messageOf(error))?.[1];
      const line = position === undefined ? '' : `:${text.slice(0, Number(position)).split('\n').length}`;
      throw new ConfigError(
        `${file}${line}: not valid JSON: remove any comment, any text around it, and any comma after a last entry`,
      );
    }
  }
  if (isYaml) return documentsOf(file, text).map(({ value }) => value);
  try {
    return [getProperties(text)];
  } catch {
    throw new ConfigError(`${file}: not valid properties: write a backslash as \\\\`);
  }
}
