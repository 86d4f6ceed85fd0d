import { Unfit } from './unfit.ts';

const maxHeadersBytes = 64 * 1024;

/** Appends the row's own headers to ours, leaving out those that `reserved` names and those that we have set. */
export function addRowHeaders(headers: string[], json: string, reserved: (lowerCaseName: string) => boolean): void {
  const ours = new Set(headers.filter((_, index) => index % 2 === 0));
  const seen = new Set<string>();
  for (const [name, value] of parse(json)) {
    const lower = name.toLowerCase();
    if (ours.has(lower) || /^(ce[-_]|cloudevents[_:])/.test(lower) || reserved(lower)) continue;
    if (seen.has(lower)) throw new Unfit('headers has two names that differ only in case');
    seen.add(lower);
    headers.push(name, value);
  }
}

function parse(json: string): [string, string][] {
  if (Buffer.byteLength(json) > maxHeadersBytes) throw new Unfit(`headers is over ${maxHeadersBytes} bytes`);
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw new Unfit('headers is not valid JSON');
  }
  // Many ORMs write an absent JSON value as JSON's null, not SQL's.
  if (value === null) return [];
  if (typeof value !== 'object' || Array.isArray(value)) throw new Unfit('headers is not a JSON object');
  const hasNumber = Object.values(value).some((each) => typeof each === 'number');
  const entries: [string, string][] = [];
  for (const [name, given] of Object.entries(hasNumber ? JSON.parse(quoteNumbers(json)) : value)) {
    if (given === null) continue;
    if (typeof given === 'object') throw new Unfit('headers has a value that is an object or an array');
    const text = String(given);
    if (/\p{Surrogate}/u.test(name) || /\p{Surrogate}/u.test(text)) {
      throw new Unfit('headers has half of a surrogate pair, which UTF-8 cannot carry');
    }
    entries.push([name, text]);
  }
  return entries;
}

/** Turns the numbers of valid JSON into strings, since `JSON.parse` would round a long one and drop the 0 of 1.10. */
function quoteNumbers(json: string): string {
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g, (token, number) => (number ? `"${token}"` : token));
}
