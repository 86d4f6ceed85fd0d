import type { Note } from './check.ts';

export const ok = (message: string): Note => ({ level: 'ok', message });
export const warn = (message: string, fix: string): Note => ({ level: 'warn', message, fix });
export const fail = (message: string, fix: string): Note => ({ level: 'fail', message, fix });

/** The faults that were found, or else that all is well. */
export function faultsOr(well: string, faults: readonly (Note | false | undefined)[]): Note[] {
  const found = faults.filter((fault) => !!fault);
  return found.length > 0 ? found : [ok(well)];
}
