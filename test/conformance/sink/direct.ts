// For tests that call a sink directly, where a relay around it would only hide the outcome.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { fileCredentials } from '../../../src/cli/credentials.ts';
import type { Message, Sink } from '../../../src/outbox/sink.ts';
import { createSink } from '../../../src/sinks/index.ts';
import { sinkSchema } from '../../../src/spec/sinks.ts';
import { scratchFolder } from '../../support/process.ts';

export const ref = (key: string) => ({ name: 'secret', key });
export const confirmed = { kind: 'CONFIRMED', count: 1 };
export const failed = (kind: string, cause: RegExp, rest = {}) => ({
  kind,
  cause: expect.stringMatching(cause),
  ...rest,
});
export const trusting = { caSecretRef: ref('ca') };
export const identified = { ...trusting, certSecretRef: ref('cert'), keySecretRef: ref('key') };

/** The timeout is long by default, so that a prompt answer cannot be mistaken for one that waited it out. */
export async function openSink(
  spec: object,
  secrets: Record<string, string> = {},
  publishTimeoutMs = 600_000,
  secretName = 'secret',
) {
  const folder = scratchFolder();
  mkdirSync(`${folder.path}/${secretName}`);
  const rotate = (key: string, value: string) => writeFileSync(`${folder.path}/${secretName}/${key}`, `${value}\n`);
  for (const [key, value] of Object.entries(secrets)) rotate(key, value);
  const credentials = fileCredentials(folder.path);
  const sink = await createSink(sinkSchema.parse({ name: 'sink', ...spec }), { credentials, publishTimeoutMs });
  onTestFinished(() => sink.close().finally(folder.remove));
  return Object.assign(sink, { rotate });
}

export function message(topic: string, rest: Partial<Message> = {}): Message {
  const { eventId = randomUUID() } = rest;
  const event = { eventId, shownId: eventId, occurredAt: '2026-06-11T09:30:00.123456Z', replays: 0 };
  return { ...event, topic, key: 'a', value: '{}', headers: [], cloudEvent: null, ...rest };
}

export const send = (sink: Sink, topic: string, rest: Partial<Message> = {}) =>
  sink.publish([message(topic, rest)], () => true);
