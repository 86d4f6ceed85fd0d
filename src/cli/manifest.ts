import { createReadStream } from 'node:fs';
import { LineCounter, parseAllDocuments } from 'yaml';
import { ConfigError } from '../spec/errors.ts';
import { type Checked, checkResource } from '../spec/parse.ts';
import { api, type OutboxRelay } from '../spec/schema.ts';

export interface ManifestOptions {
  /** `-` is standard input. */
  readonly file?: string | undefined;
  readonly name?: string | undefined;
}

/** One OutboxRelay of a file, valid or not. */
export type Entry = Checked & { readonly name: string | undefined; readonly namespace: string; readonly line: number };

const maxFileMiB = 16;

/** The one resource that a command works on. */
export async function readManifest(options: ManifestOptions): Promise<OutboxRelay> {
  const entries = await readEntries(options);
  const [entry] = entries;
  if (!entry || entries.length > 1) {
    throw new ConfigError(`${options.file} holds several resources (${namesOf(entries)}): choose one with --name`);
  }
  if (!entry.resource) throw new ConfigError(describeInvalid(options.file, entry));
  return entry.resource;
}

/** Every OutboxRelay in the file, or those called `name`: at least one. Documents of other kinds are passed over. */
export async function readEntries({ file, name }: ManifestOptions): Promise<Entry[]> {
  if (!file) throw new ConfigError('no manifest: pass -f FILE, with an OutboxRelay in it');
  const entries = documentsOf(file, await readText(file))
    .filter(({ value }) => isOurs(value))
    .map(({ value, line }) => ({
      ...checkResource(value),
      name: shownName(value?.metadata?.name),
      namespace: shownName(value?.metadata?.namespace) ?? 'default',
      line,
    }));
  if (entries.length === 0) {
    throw new ConfigError(`${file} holds no resource with "apiVersion: ${api.apiVersion}" and "kind: ${api.kind}"`);
  }
  if (name === undefined) return entries;
  const named = entries.filter((entry) => name === entry.name || name === `${entry.namespace}/${entry.name}`);
  if (named.length === 0) throw new ConfigError(`${file} has no ${api.kind} "${name}", only ${namesOf(entries)}`);
  return named;
}

export function describeInvalid(file: string | undefined, { name, line, problems }: Entry): string {
  const heading = `${file}:${line}: ${api.kind}${name ? ` "${name}"` : ''} is not valid`;
  return [heading, ...problems.map(({ path, message }) => `  ${path}: ${message}`)].join('\n');
}

/** Whatever a document holds, as far as it is looked at before it is checked. */
type Unchecked = {
  apiVersion?: unknown;
  kind?: unknown;
  items?: unknown;
  metadata?: { name?: unknown; namespace?: unknown } | null;
} | null;

const namesOf = (entries: Entry[]): string =>
  entries.map(({ namespace, name }) => `${namespace}/${name ?? '(no name)'}`).join(', ');

const shownName = (name: unknown): string | undefined =>
  typeof name === 'string' && /^[-\w.]{1,253}$/.test(name) ? name : undefined;

/** Either sign will do, so that a slip in the other is reported rather than passed over. */
const isOurs = (value: Unchecked): boolean =>
  (typeof value?.kind === 'string' && value.kind.toLowerCase() === api.kind.toLowerCase()) ||
  (typeof value?.apiVersion === 'string' && value.apiVersion.startsWith(api.group));

const usualMend = 'indent with spaces, and quote a value that starts with { or * or holds ": "';
/** What is hard to see in an editor, or easy to copy from a web page by mistake. */
const pastingFaults: [RegExp, string][] = [
  [/^```/m, 'remove the Markdown fences (```)'],
  [/\u00a0/, 'replace its non-breaking spaces with plain ones'],
  [/\r(?!\n)/, 'end its lines with LF or CRLF, and not with CR alone'],
];

export function documentsOf(file: string, text: string): { value: Unchecked; line: number }[] {
  const lineCounter = new LineCounter();
  // kubectl reads YAML 1.1, in which `yes` and `no` are booleans and `<<` merges. It leaves dates as text.
  const documents = parseAllDocuments(text, {
    lineCounter,
    version: '1.1',
    customTags: (tags) => tags.filter((tag) => typeof tag === 'string' || !isTime(tag)),
    logLevel: 'error',
  });
  return documents.flatMap((document) => {
    const [error] = document.errors;
    if (error) {
      // The parser's own message quotes the text, and the file may hold a Secret.
      const { line, col } = lineCounter.linePos(error.pos[0]);
      const cause = error.code.toLowerCase().replaceAll('_', ' ');
      const mend = pastingFaults.find(([sign]) => sign.test(text))?.[1] ?? usualMend;
      throw new ConfigError(`${file}:${line}:${col}: not valid YAML (${cause}): ${mend}`);
    }
    const { line } = lineCounter.linePos(document.contents?.range[0] ?? 0);
    let value: Unchecked;
    try {
      // Through JSON, as on the way to the API server. That also refuses an alias that contains itself.
      value = JSON.parse(JSON.stringify(document.toJS()));
    } catch {
      throw new ConfigError(`${file}:${line}: not valid YAML (bad alias): quote a value that starts with *`);
    }
    // `kubectl get -o yaml` wraps several resources in a list.
    const values: Unchecked[] = Array.isArray(value?.items) ? value.items : [value];
    return values.map((item) => ({ value: item, line }));
  });
}

const isTime = (tag: { tag: string; format?: string }): boolean =>
  tag.format === 'TIME' || tag.tag.endsWith(':timestamp');

export async function readText(file: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > maxFileMiB * 2 ** 20) break;
      chunks.push(chunk);
    }
  } catch (error) {
    const { code = 'unknown error' } = error as NodeJS.ErrnoException;
    const causes: Record<string, string> = { ENOENT: 'no such file', EISDIR: 'it is a directory' };
    throw new ConfigError(`cannot read ${file}: ${causes[code] ?? code}`);
  }
  if (size > maxFileMiB * 2 ** 20) throw new ConfigError(`${file} is larger than ${maxFileMiB} MiB: pass a manifest`);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new ConfigError(`${file} is not UTF-8 text: save it as UTF-8`);
  }
}
