import { isUtf8 } from 'node:buffer';
import { types } from 'node:util';
import { OutboxError } from './errors.ts';
import { invalid, storable } from './fields.ts';

/** The text of the payload column, from whichever of the two JSON fields an event has. */
export function jsonText(payload: unknown, payloadJson: unknown): string | null {
  if (payloadJson === null) return null;
  if (payloadJson !== undefined)
    return checkedJson('payloadJson', storable('payloadJson', payloadJson), 'is not valid JSON');
  const bytes = bytesOf(payload);
  if (bytes === undefined) return stringify(payload);
  const mend = 'give other bytes as payloadBytes';
  if (!isUtf8(bytes)) throw invalid('payload', `is bytes that are not valid UTF-8: ${mend}`);
  return checkedJson('payload', bytes.toString('utf8'), `is bytes that are not valid JSON: ${mend}`);
}

/** A view of any byte array. An array of wider numbers is none. */
export function bytesOf(value: unknown): Buffer | undefined {
  if (types.isAnyArrayBuffer(value)) return Buffer.from(value);
  if (!ArrayBuffer.isView(value) || (types.isTypedArray(value) && value.BYTES_PER_ELEMENT > 1)) return undefined;
  return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
}

export function checkedJson(field: string, json: string, problem: string): string {
  try {
    JSON.parse(json);
  } catch {
    // The parser's own message quotes the text.
    throw invalid(field, problem);
  }
  return json;
}

function stringify(payload: unknown): string {
  let json: string | undefined;
  try {
    json = JSON.stringify(payload, refuseLossy);
  } catch (error) {
    if (error instanceof OutboxError) throw error;
  }
  if (json === undefined)
    throw invalid('payload', 'cannot be written as JSON: it is a function, is circular or throws');
  return json;
}

function refuseLossy(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const problem = lossOf(this[key], value, Array.isArray(this));
  if (problem === undefined) return value;
  if (key === '') throw invalid('payload', `is ${problem}`);
  if (Array.isArray(this)) throw invalid(`item ${key} of an array in payload`, `is ${problem}`);
  // A key that does not read as a name may itself be data, such as an address or an id.
  throw invalid(/^[a-z_]{1,40}\d{0,2}$/i.test(key) ? `payload field "${key}"` : 'a payload field', `is ${problem}`);
}

/** What a value is, if JSON.stringify would write it without its data. `value` is `given` after its toJSON. */
function lossOf(given: unknown, value: unknown, inArray: boolean): string | undefined {
  if (typeof given === 'object' && bytesOf(given)) return 'bytes: write them as text, such as base64';
  switch (typeof value) {
    case 'bigint':
      return 'a BigInt: write it as a string, or use payloadJson';
    case 'number':
      return Number.isFinite(value) ? undefined : 'not a finite number';
    case 'symbol':
      return 'a symbol: write it as a string';
    case 'undefined':
    case 'function':
      // In an object, these are an optional field that is absent and a method.
      return inArray ? `${value ? 'a function' : 'undefined'}, which JSON would turn into null` : undefined;
    case 'object':
      if (value === null) return types.isDate(given) ? 'an invalid Date' : undefined;
      return lossOfObject(value);
    default:
      return undefined;
  }
}

function lossOfObject(value: object): string | undefined {
  if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return undefined;
  if (types.isBoxedPrimitive(value)) return lossOf(undefined, value.valueOf(), false);
  if (types.isMap(value) || types.isSet(value)) return 'a Map or Set: convert it to an object or array';
  if (types.isPromise(value)) return 'a promise: await it';
  if (types.isTypedArray(value)) return 'a typed array: convert it with Array.from';
  if (types.isNativeError(value) || value instanceof Error) return 'an Error: copy the fields that you want';
  const hides = Object.prototype.toString.call(value) !== '[object Object]' || Symbol.iterator in value;
  if (Object.keys(value).length === 0 && (hides || hasGetter(value))) {
    return 'an object whose data JSON cannot see: convert it, or give it a toJSON method';
  }
  return undefined;
}

function hasGetter(value: object): boolean {
  const parent: object | null = Object.getPrototypeOf(value);
  // The last prototype is that of every object, whose one getter is __proto__.
  if (parent === null) return false;
  return Object.values(Object.getOwnPropertyDescriptors(value)).some(({ get }) => get) || hasGetter(parent);
}
