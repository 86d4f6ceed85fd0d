import { hash } from 'node:crypto';
import { format } from 'node:util';

/** Events numbered from 0, dealt in turn to the aggregates. Everything about one follows from its number. */
export interface Shape {
  readonly events: number;
  readonly aggregates: number;
  readonly bytes: number;
}

export const eventBytes = 500;

const asUuid = (hex: string) => hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/** Looks like a random UUID, so that no index gains from the order of the inserts. */
export const aggregateId = (index: number): string => asUuid(hash('md5', `aggregate-${index}`));

/** The SQL form of `aggregateId`. */
export const aggregateIdSql = (index: string): string => `md5('aggregate-' || (${index}))::uuid::text`;

const document = [
  '{"n":%s,"orderId":"%s","customerId":"%s","currency":"EUR","totalCents":%s,"lines":[',
  '{"sku":"SKU-%s","quantity":%s,"unitCents":%s},{"sku":"SKU-%s","quantity":1,"unitCents":%s}],',
  '"shipping":{"street":"%s Harbour Road","postcode":"%s","country":"%s"},"paymentId":"pay_%s","attachment":"',
].join('');
const countries = ['DE', 'FR', 'NL', 'ES', 'SE', 'PL'];

/** A JSON order of exactly `eventBytes` bytes, whose ids, amounts and addresses differ from event to event. */
export function payloadOf(n: number, aggregate: string): string {
  const [noise, filler] = [hash('sha512', `${n}`, 'buffer'), hash('sha512', `f${n}`, 'base64')];
  const number = (salt: number, below: number) => noise.readUIntBE(salt * 3, 3) % below;
  const values = [
    ...[n, aggregate, asUuid(noise.toString('hex', 32, 48)), number(1, 90_000)],
    ...[number(2, 1e6), 1 + number(3, 9), number(4, 9000), number(5, 1e6), number(6, 9000)],
    ...[number(7, 400), number(8, 1e5), countries[number(9, 6)], noise.toString('hex', 48)],
  ];
  return `${format(document, ...values).padEnd(eventBytes - 2, filler)}"}`;
}

/** The like in PostgreSQL's SQL, of any size. */
export function payloadSql(n: string, aggregate: string, bytes: number): string {
  const number = (salt: number, below: number) => `(hashint8extended(${n}, ${salt}) & 2147483647) % ${below}`;
  const hex = (salt: string) => `md5('${salt}' || ${n})`;
  const values = [
    [n, aggregate, `${hex('c')}::uuid`, number(1, 90_000)],
    [number(2, 1e6), `1 + ${number(3, 9)}`, number(4, 9000), number(5, 1e6), number(6, 9000)],
    [number(7, 400), number(8, 1e5), `('{${countries}}'::text[])[1 + ${number(9, 6)}]`, hex('p')],
  ].flat();
  const small = `encode(sha512(int8send(${n})), 'base64')`;
  // One filler serves all the large events of a statement: it is far longer than any compressor's window.
  const filler =
    bytes > 1000
      ? `(SELECT string_agg(md5(i::text), '') FROM generate_series(0, ${bytes} / 32) i)`
      : `replace(${small}, E'\\n', '') || ${hex('f')}`;
  return `rpad(format('${document}', ${values.join(', ')}), ${bytes - 2}, ${filler}) || '"}'`;
}

/** The number of the event in a message's value, whether or not an envelope surrounds the payload. */
export function numberOf(value: string): number {
  const start = value.indexOf('{"n":');
  return start < 0 ? Number.NaN : Number.parseInt(value.slice(start + 5, start + 25), 10);
}
