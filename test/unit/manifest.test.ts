import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { readManifest } from '../../src/cli/manifest.ts';
import { ConfigError } from '../../src/spec/errors.ts';
import { checkResource, parseResource } from '../../src/spec/parse.ts';
import { cli } from '../support/command.ts';
import { documentedResources } from '../support/documented-resources.ts';
import { goodCases, manifest } from '../support/manifest-cases.ts';
import { repositoryRoot } from '../support/tools.ts';

const directory = mkdtempSync(join(tmpdir(), 'outbox-manifest-'));
afterAll(() => rmSync(directory, { recursive: true }));

let files = 0;
function saved(content: string | Buffer) {
  const file = join(directory, `${files++}.yaml`);
  writeFileSync(file, content);
  return file;
}

const read = (content: string | Buffer, name?: string) => readManifest({ file: saved(content), name });
const yamlOf = (fields = {}) => stringify(manifest(fields));
const example = readFileSync(`${repositoryRoot}examples/orders.yaml`, 'utf8');
const secret = 'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {uri: s3cret}\n';

test('the smallest resource gets the documented defaults, and no retention', () => {
  const { spec } = parseResource(manifest());
  expect(spec.reaper).not.toHaveProperty('retention');
  expect(spec).toMatchObject({
    mode: 'SingleInstance',
    replicas: 1,
    suspend: false,
    ordering: 'Insertion',
    database: { ...manifest().spec.database, schema: 'public', table: 'outbox_event', migrations: 'Managed' },
    sinks: [{ name: 'events', kafka: { brokers: ['kafka:9092'], allowPlaintext: false, autoCreateTopics: true } }],
    routing: {
      legacy: { topic: '{topic}', key: '{key}', format: 'Envelope', rules: [] },
      canonical: { enabled: false, verifyChecksum: true, destinations: [] },
    },
    delivery: {
      batchSize: 500,
      pollInterval: '250ms',
      publishTimeout: '20s',
      inFlightTimeout: '60s',
      maxEventBytes: 8_388_608,
    },
    retry: { maxAttempts: 3, baseDelay: '30s', maxDelay: '15m' },
    reaper: { enabled: true, interval: '10m' },
  });
});

test('every resource in the examples and the docs is valid', () => {
  const found = documentedResources();
  expect(found.map(({ where }) => where)).toEqual(
    expect.arrayContaining(['examples/orders.yaml', 'docs/reference.md']),
  );
  for (const { where, resource } of found) expect(checkResource(resource).problems, where).toEqual([]);
});

describe('a file', () => {
  const forms = {
    'with CRLF and a byte order mark': `\uFEFF${example.replaceAll('\n', '\r\n')}`,
    'among other and empty documents': `---\n${secret}---\n# nothing\n---\ntext\n---\n${example}---\n`,
    'in a list, as kubectl prints it': `kind: List\nitems:\n-\n${example.replace(/^/gm, '  ')}`,
    'with what the API server adds': `${example.replace('metadata:', 'metadata:\n  creationTimestamp: 2026-01-01T00:00:00Z')}status: {observedGeneration: -1, later: 1}`,
    'with the booleans and merges of YAML 1.1': `${example}  <<: {suspend: no}`,
  };
  test.each(Object.entries(forms))('is read %s', async (_, text) => {
    expect((await read(text)).spec).toEqual(
      parseResource(
        manifest({
          'spec.sinks.0.kafka.brokers': ['kafka-bootstrap.kafka:9092'],
          'spec.routing.legacy.topic': 'orders',
        }),
      ).spec,
    );
  });

  test('with several resources needs a name', async () => {
    const inShop = { 'metadata.namespace': 'shop' };
    const text = [yamlOf(), yamlOf(inShop), yamlOf({ 'metadata.name': 'payments' })].join('---\n');
    await expect(read(text)).rejects.toThrow('(default/orders, shop/orders, default/payments): choose one with --name');
    await expect(read(text, 'orders')).rejects.toThrow('(default/orders, shop/orders)');
    await expect(read(text, 'refunds')).rejects.toThrow('has no OutboxRelay "refunds"');
    expect((await read(text, 'payments')).metadata).toEqual({ name: 'payments' });
    expect((await read(text, 'shop/orders')).metadata).toEqual({ name: 'orders', namespace: 'shop' });
  });

  test.each([
    ['is empty', '', 'holds no resource with'],
    ['holds only other kinds', secret, 'holds no resource with'],
    ['has another version', yamlOf({ apiVersion: 'outboxrelay.dev/v1' }), 'apiVersion: write outboxrelay.dev/v1alpha1'],
    ['misspells the kind', yamlOf({ kind: 'OutboxRealy' }), 'kind: write OutboxRelay'],
    ['repeats a key', 'a: 1\nb: 2\na: 3\n', ':3:1: not valid YAML (duplicate key)'],
    ['is indented with tabs', 'a:\n\tb: 1\n', ':2:1: not valid YAML (tab as indent)'],
    ['leaves a pattern unquoted', `${example}      rules: [{eventType: *.placed}]`, 'quote a value that starts with'],
    ['is in a Markdown fence', `\`\`\`yaml\n${example}\`\`\`\n`, 'remove the Markdown fences'],
    ['has a non-breaking space', example.replace('kind: ', 'kind:\u00a0'), 'non-breaking spaces'],
    ['ends its lines with CR', example.replaceAll('\n', '\r'), 'not with CR alone'],
    ['contains itself', 'a: &a [*a]', 'not valid YAML'],
    ['is UTF-16', Buffer.from(`\uFEFF${example}`, 'utf16le'), 'save it as UTF-8'],
    ['is huge', Buffer.alloc(17 * 2 ** 20, '#'), 'larger than 16 MiB'],
  ])('that %s is refused', async (_, content, message) => {
    const error = await read(content).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toContain(message);
  });

  test('that is not there is named', async () => {
    await expect(readManifest({})).rejects.toThrow('pass -f FILE');
    await expect(readManifest({ file: `${directory}/none` })).rejects.toThrow('/none: no such file');
    await expect(readManifest({ file: directory })).rejects.toThrow('it is a directory');
  });
});

describe('a refusal', () => {
  test.each([
    ['spec.database.tabel', 'x', 'unknown field: did you mean table?'],
    ['spec.database.password', 'x', 'unknown field: did you mean passwordSecretRef?'],
    ['spec.delivery.batch_size', 1, 'unknown field: did you mean batchSize?'],
    ['spec.retry.jitter', 1, 'unknown field: the fields here are maxAttempts, baseDelay, maxDelay'],
    ['spec.database.urlSecretRef', 'db', 'write a mapping with name, key'],
    ['spec.database', undefined, 'is required: write a mapping with urlSecretRef'],
    ['spec.database.tls', true, 'write a mapping, such as {}'],
    ['spec.mode', 'multi', 'write SingleInstance or MultiReplica'],
    ['spec.suspend', 'true', 'write true or false, without quotes'],
    ['spec.delivery.batchSize', 10_001, 'write at most 10000'],
    ['spec.delivery.pollInterval', 250, 'write a duration such as 250ms, 30s, 1h30m, 7d or PT10M'],
    ['spec.routing.legacy.topic', { eventType: null }, expect.stringContaining('in quotes')],
  ])('of %s says what to write', (path, value, message) => {
    expect(checkResource(manifest({ [path]: value })).problems).toEqual([{ path, message }]);
  });

  const url = 'postgres://app:s3cret@db/orders';

  test('never repeats a credential, wherever it was put', () => {
    const pathsIn = (value, prefix = '') =>
      Object.entries(typeof value === 'object' && value !== null ? value : {}).flatMap(([key, field]) =>
        key.includes('.') || Number(key) > 1 ? [] : [prefix + key, ...pathsIn(field, `${prefix}${key}.`)],
      );
    const refusals = Object.values(goodCases).flatMap((fields) =>
      pathsIn(manifest(fields)).flatMap((path) =>
        [url, [url], { [url]: url }].flatMap((value) => checkResource(manifest({ ...fields, [path]: value })).problems),
      ),
    );
    expect(refusals.length).toBeGreaterThan(500);
    expect(JSON.stringify(refusals)).not.toContain('s3cret');
  });

  test.each([`uri: "${url}`, `uri: ${url}: x`, `uri: *${url}`, `uri: !${url} x`, `uri: |${url}`, `? [${url}]\n: 1`])(
    'does not quote broken YAML: %j',
    async (text) => {
      // The YAML library's warnings, which quote the text, would go to standard error this way.
      using warned = vi.spyOn(process, 'emitWarning');
      const error = await read(text).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(ConfigError);
      expect(error.message).not.toContain('s3cret');
      expect(warned).not.toHaveBeenCalled();
    },
  );
});

describe('validate', () => {
  const mixed = [yamlOf(), secret, yamlOf({ 'metadata.name': 'payments', 'spec.replicas': 2 })].join('---\n');
  const line = mixed.split('\n').lastIndexOf('---') + 2;
  const problem = {
    path: 'spec.replicas',
    message: 'SingleInstance allows one replica: set mode: MultiReplica for more',
  };

  test('exits 0 on a valid file, with no Secret at hand', async () => {
    const result = await cli(['validate', '-f', saved(example)]);
    expect(result).toEqual({ code: 0, stdout: 'OutboxRelay "orders" is valid\n', stderr: '' });
  });

  test('judges each resource, and exits 2 if one is wrong', async () => {
    const file = saved(mixed);
    expect(await cli(['validate', '-f', file])).toEqual({
      code: 2,
      stdout: 'OutboxRelay "orders" is valid\n',
      stderr: `outbox-relay: ${file}:${line}: OutboxRelay "payments" is not valid\n  ${problem.path}: ${problem.message}\n`,
    });
  });

  test('--json prints JSON, also when the file cannot be read', async () => {
    const { code, stdout } = await cli(['validate', '--json', '-f', '-'], { input: mixed });
    expect(code).toBe(2);
    expect(JSON.parse(stdout)).toEqual({
      valid: false,
      resources: [
        { name: 'orders', line: 1, valid: true, problems: [] },
        { name: 'payments', line, valid: false, problems: [problem] },
      ],
    });
    const missing = await cli(['validate', '--json', '-f', `${directory}/none`]);
    expect(JSON.parse(missing.stdout)).toMatchObject({ valid: false, error: expect.stringContaining('no such file') });
  });
});
