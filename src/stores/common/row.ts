import type { Row } from '../../outbox/store.ts';

/** Where `payload` is NOT NULL, a row with bytes has to hold something there. These say nothing. */
export const textBeside = (payload: string | null, hasBytes: boolean): Row['payload'] =>
  hasBytes && (payload === '' || payload === 'null') ? null : payload;
