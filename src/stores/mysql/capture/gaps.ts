import { isDeepStrictEqual } from 'node:util';
import type { Gap } from '../../../outbox/capture-health.ts';
import type { Names } from '../names.ts';
import type { Queryable } from '../server.ts';
import { quote, timeOf } from '../sql.ts';
import { blob } from './cells.ts';
import type { Sight, Trigger } from './look.ts';
import { captureNamesOf, sourceName } from './names.ts';
import { type Installed, json, readInstalled } from './record.ts';

/** The trigger as it was last seen, and the gaps that no one has acknowledged. */
export interface Watched {
  /** `revision` is a hash of what it was made from. */
  readonly trigger?: Pick<Trigger, 'name' | 'created' | 'body'> & { readonly revision?: string };
  /** The name of the trigger that a migration is about to make. */
  readonly next?: string;
  readonly epoch?: string;
  readonly gaps: readonly Gap[];
  readonly lastId: number;
}

/** Why rows are not copied now, or in the case of `renamed`, where they are copied from. */
export type Break = { readonly is: 'gone' | 'missing' | 'altered' } | { readonly is: 'renamed'; readonly to: string };

export interface Judgement {
  readonly installed: Installed;
  readonly sight: Sight;
  readonly broken: Break | undefined;
  /** What the record should now say. */
  readonly watched: Watched;
}

/** Beyond these, the newest gap grows. */
const maxGaps = 10;

function breakOf({ trigger, next }: Watched, sight: Sight): Break | undefined {
  if (sight.triggers.some(({ name, table }) => name === next && table === sight.table?.name)) return undefined;
  const found = sight.triggers.find(({ name }) => name === trigger?.name);
  if (!sight.table) return found ? { is: 'renamed', to: quote(found.table) } : { is: 'gone' };
  if (found?.table !== sight.table.name) return { is: 'missing' };
  return found.body === trigger?.body ? undefined : { is: 'altered' };
}

export function judge(names: Names, installed: Installed, sight: Sight): Judgement {
  const { watched } = installed;
  const source = sourceName(names, installed.source);
  const broken = breakOf(watched, sight);
  const lasting = {
    gone: `${source} was dropped`,
    missing: `${source} lacked the trigger`,
    altered: `the trigger on ${source} was replaced`,
    renamed: undefined,
  }[broken?.is ?? 'renamed'];
  const found = sight.triggers.find(({ name }) => name === watched.trigger?.name);
  const isRemade = found && found.created !== watched.trigger?.created && sight.epoch === watched.epoch;
  const cause = lasting ?? (isRemade ? `the trigger on ${source} was dropped and made anew` : undefined);

  const at = (micros: number): string => new Date(micros / 1000).toISOString();
  const gaps = [...watched.gaps];
  let { lastId } = watched;
  let gap = gaps.at(-1)?.before === null ? gaps.pop() : undefined;
  if (!gap && cause && watched.trigger) {
    const grown = gaps.length >= maxGaps ? gaps.pop() : undefined;
    gap = { after: at(installed.watchedAt), before: null, causes: [], ...grown, id: ++lastId };
  }
  if (gap) {
    const causes = [...new Set([...gap.causes, ...(cause ? [cause] : [])])];
    gaps.push({ ...gap, before: lasting ? null : at(installed.now + 1000), causes });
  }
  const trigger = watched.trigger && { ...watched.trigger, created: found?.created ?? watched.trigger.created };
  return {
    installed,
    sight,
    broken,
    watched: { ...watched, ...(trigger && { trigger }), epoch: sight.epoch, gaps, lastId },
  };
}

/** How a judgement is recorded: what else changes in `watched`, and more assignments to the record's columns. */
export type Change = (judgement: Judgement) => { readonly watched?: Watched; readonly set?: string };

/**
 * Judges the catalog by the record. The two cannot be read at one moment, so it begins again if the record has changed
 * meanwhile. With `change` it records the result, though only once a minute while that stays the same.
 */
export async function watch(
  client: Queryable,
  names: Names,
  see: (installed: Installed) => Promise<Sight>,
  change?: Change,
): Promise<Judgement | undefined> {
  for (;;) {
    const before = await readInstalled(client, names);
    if (!before) return undefined;
    const sight = await see(before);
    const installed = await readInstalled(client, names);
    if (!installed || installed.watchedText !== before.watchedText) continue;
    const judgement = judge(names, installed, sight);
    if (!change) return judgement;
    const { watched = judgement.watched, set } = change(judgement);
    const isFresh = installed.now - installed.watchedAt < 60e6;
    if (!set && isFresh && isDeepStrictEqual(watched, installed.watched)) return judgement;
    const matched = await client.change(
      `UPDATE ${captureNamesOf(names).record} SET watched = ${json(watched)}, watched_at = ${timeOf(before.now)}${set ? `, ${set}` : ''}
       WHERE CAST(watched AS BINARY) = ${blob(installed.watchedText)}`,
    );
    if (matched > 0) return { ...judgement, watched };
  }
}
