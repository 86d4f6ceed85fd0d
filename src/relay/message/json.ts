const scalar = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids these inside a string
const plainText = /[^"\\\u0000-\u001f]*/y;
const escaped = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;

const space = '[ \\t\\n\\r]*';
const string = `"${plainText.source}(?:${escaped.source}${plainText.source})*"`;

/** A JSON value that nests at most so deep. The look-aheads demand a comma between members, and none after the last. */
function nested(depth: number): string {
  if (depth === 0) return `(?:${string}|${scalar.source})`;
  const inner = `${nested(depth - 1)}${space}`;
  const array = `\\[${space}(?:${inner}(?:,${space}(?!\\])|(?=\\])))*\\]`;
  const object = `\\{${space}(?:${string}${space}:${space}${inner}(?:,${space}(?=")|(?=\\})))*\\}`;
  return `(?:${string}|${scalar.source}|${array}|${object})`;
}

/** Most payloads are small and shallow, and one match is several times faster than a walk. It keeps a stack, hence the bound. */
const usual = { pattern: new RegExp(`^${space}${nested(4)}${space}$`), maxLength: 16_384 };

const quote = 0x22;
const comma = 0x2c;
const colon = 0x3a;
const openArray = 0x5b;
const openObject = 0x7b;
const closeArray = 0x5d;
const closeObject = 0x7d;

/**
 * Whether `text` is one JSON value. `JSON.parse` would build the value, which for a few megabytes of `[{},{},…]`
 * or `[[[[…` takes hundreds of megabytes. This keeps one bit per level of nesting.
 */
export function isJson(text: string): boolean {
  if (text.length <= usual.maxLength && usual.pattern.test(text)) return true;
  let objects = shallow;
  let depth = 0;
  let at = 0;
  for (;;) {
    if (depth > 0 && closerAt(objects, depth - 1) === closeObject) {
      at = skipSpace(text, at);
      if (text.charCodeAt(at) !== quote) return false;
      at = afterString(text, at);
      if (at < 0) return false;
      at = skipSpace(text, at);
      if (text.charCodeAt(at++) !== colon) return false;
    }

    at = skipSpace(text, at);
    const first = text.charCodeAt(at);
    if (first === openArray || first === openObject) {
      const closer = first + 2;
      at = skipSpace(text, at + 1);
      if (text.charCodeAt(at) !== closer) {
        const byte = depth >> 3;
        const bit = 1 << (depth++ & 7);
        if (byte === objects.length) objects = Buffer.concat([objects], byte * 2);
        objects[byte] = ((objects[byte] as number) & ~bit) | (first === openObject ? bit : 0);
        continue;
      }
      at++;
    } else {
      at = first === quote ? afterString(text, at) : after(scalar, text, at);
      if (at < 0) return false;
    }

    for (;;) {
      at = skipSpace(text, at);
      if (depth === 0) return at === text.length;
      const next = text.charCodeAt(at++);
      if (next === comma) break;
      if (next !== closerAt(objects, --depth)) return false;
    }
  }
}

const shallow: Buffer = Buffer.alloc(256);

const closerAt = (objects: Buffer, depth: number): number =>
  ((objects[depth >> 3] as number) >> (depth & 7)) & 1 ? closeObject : closeArray;

function after(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

function afterString(text: string, opening: number): number {
  let at = opening + 1;
  while (at >= 0) {
    at = after(plainText, text, at);
    if (text.charCodeAt(at) === quote) return at + 1;
    at = after(escaped, text, at);
  }
  return -1;
}

function skipSpace(text: string, from: number): number {
  let at = from;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code !== 0x20 && code !== 0x0a && code !== 0x0d && code !== 0x09) break;
  }
  return at;
}
