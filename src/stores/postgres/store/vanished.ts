import { confirm, type Mark, mark, type Suspicion, suspect, type Watched } from '../vanished/window.ts';

/** Each call begins a window, suspects the one that ended a call ago, and confirms what the last call suspected. */
export function createVanishedCount(): (table: Watched) => Promise<number> {
  let marks: readonly Mark[] = [];
  let suspicion: Suspicion | undefined;
  return async (table) => {
    const [[since, until], suspected] = [marks, suspicion];
    // A failure starts it afresh, so that no window grows without bound.
    [marks, suspicion] = [[], undefined];
    const rows = suspected ? await confirm(table, suspected) : 0;
    if (since && until) suspicion = await suspect(table, since, until);
    const last = until ?? since;
    marks = [...(last ? [last] : []), await mark(table)];
    return rows;
  };
}
