import { createHmac } from 'node:crypto';
import type { KeyRef } from '../../outbox/sink.ts';
import { ConfigError } from '../../spec/errors.ts';

const MIN_KEY_BYTES = 24;

/** Standard Webhooks secrets: `whsec_` and base64. Several, set apart by white space, let a receiver rotate. */
export function parseSigningKeys(text: string, ref: KeyRef): Buffer[] {
  return text
    .trim()
    .split(/\s+/)
    .map((secret) => {
      const base64 = /^(?:whsec_)?([A-Za-z0-9+/]+={0,2})$/.exec(secret)?.[1];
      const key = Buffer.from(base64 ?? '', 'base64');
      if (key.length >= MIN_KEY_BYTES) return key;
      throw new ConfigError(
        `key "${ref.key}" of Secret "${ref.name}" must be "whsec_" and the base64 of at least ${MIN_KEY_BYTES} bytes`,
      );
    });
}

export function signatureHeaders(keys: readonly Buffer[], eventId: string, body: Buffer, nowMs: number): string[] {
  // Full stops set the signed fields apart, so the id may hold none.
  const id = encodeURIComponent(eventId).replaceAll('.', '%2E');
  const timestamp = String(Math.floor(nowMs / 1000));
  const signatures = keys.map(
    (key) => `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.`).update(body).digest('base64')}`,
  );
  return ['webhook-id', id, 'webhook-timestamp', timestamp, 'webhook-signature', signatures.join(' ')];
}
