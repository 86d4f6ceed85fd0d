import { OutboxError } from './errors.ts';
import { invalid } from './fields.ts';
import { bytesOf } from './payload.ts';

const sensitive = /email|password|token|authorization|secret|rawbody/i;

/** Fields of an event that hold its payload already serialised. */
const serialised = new Set(['payloadJson', 'payloadText', 'payloadBytes', 'envelopeBytes']);

/**
 * For the application's tests. Throws if `event` has, at any depth, a field named like email, password, token,
 * authorization, secret or rawBody. `event` is what you would append, or a payload: a value, JSON text or its bytes.
 *
 * An entry of `allow` is a field's name, allowed anywhere, or its path as the error prints it. A payload that is not
 * JSON cannot be checked, and fails unless its own field, such as `payloadBytes`, is allowed.
 */
export function assertNoSensitiveFields(event: unknown, options: { readonly allow?: readonly string[] } = {}): void {
  if (event === undefined) throw invalid('the event to check', 'is undefined');
  const allowed = new Set(options.allow);
  const found = new Set<string>();
  const ancestors = new Set<unknown>();

  const visit = (raw: unknown, path: string): void => {
    const toJSON = (raw as { toJSON?: unknown } | null | undefined)?.toJSON;
    const value: unknown = typeof toJSON === 'function' ? toJSON.call(raw) : raw;
    if (typeof value !== 'object' || value === null || ancestors.has(raw)) return;
    ancestors.add(raw);
    if (Array.isArray(value)) {
      for (const item of value) visit(item, `${path}[]`);
    } else {
      for (const [name, child] of Object.entries(value)) {
        const at = path === '' ? name : `${path}.${name}`;
        if (sensitive.test(name.replace(/[-_]/g, '')) && !allowed.has(name) && !allowed.has(at)) found.add(at);
        const isSerialised = serialised.has(at) || (at === 'payload' && bytesOf(child));
        visit(isSerialised ? parsed(at, child, allowed.has(at)) : child, at);
      }
    }
    ancestors.delete(raw);
  };

  visit(parsed('the event to check', event), '');
  if (found.size > 0) {
    const paths = [...found].map((path) => JSON.stringify(path)).join(', ');
    throw new OutboxError(
      'SENSITIVE_FIELD',
      `sensitive fields in the event: ${paths}. Remove them or list them in allow`,
    );
  }
}

function parsed(field: string, value: unknown, mayBeOpaque = false): unknown {
  const bytes = bytesOf(value);
  const json = bytes ? new TextDecoder().decode(bytes) : value;
  if (typeof json !== 'string') return json;
  try {
    return JSON.parse(json);
  } catch {
    if (mayBeOpaque) return undefined;
    const mend = serialised.has(field) ? `, and list "${field}" in allow` : '';
    throw invalid(field, `is not JSON, so its fields cannot be checked: check the value before it is encoded${mend}`);
  }
}
