import type { AdminStore, DeadLetter, EventDetails, EventState, Filters, Resolution } from '../outbox/admin-store.ts';
import { pause, systemClock } from '../outbox/clock.ts';
import type { Driver } from '../outbox/driver.ts';
import { Refusal } from '../spec/errors.ts';
import { RequestRefused } from './errors.ts';
import { type ChangeRequest, type Request, requireConsent, withAdminStore } from './request.ts';

const pageSize = 1000;
const maxNamedFaults = 5;
/** How often, and for how long, a skip looks whether a send has ended. */
const sendWatch = { everyMs: 100, forMs: 120_000 };

export interface DeadLetterPage {
  /** How many match, whatever the limit. */
  readonly total: number;
  readonly letters: readonly DeadLetter[];
}

/** The dead letters that match, oldest first. There is no page if there is no letter. */
export async function* listDeadLetters(
  driver: Driver,
  { filters, limit, signal }: Request & { readonly filters: Filters; readonly limit?: number | undefined },
): AsyncIterable<DeadLetterPage> {
  const store = await driver.openAdminStore({ access: 'read', signal });
  try {
    const { total, letters } = await store.listDead({ filters, limit });
    for await (const page of letters.pages(pageSize)) yield { total, letters: page };
  } finally {
    await store.close();
  }
}

/** One event, whatever its status. */
export function showEvent(
  driver: Driver,
  { eventId, withPayload, signal }: Request & { readonly eventId: string; readonly withPayload: boolean },
): Promise<EventDetails> {
  return withAdminStore(driver, { access: 'read', signal }, async (store) => {
    const keyOf = await keysOf(store, [eventId]);
    const event = await store.readEvent({ eventId: keyOf(eventId), withPayload });
    if (!event) throw new RequestRefused('UnknownEvent', unknownEvent(eventId));
    return event;
  });
}

const unknownEvent = (eventId: string): string => `no event has the id "${eventId}"`;

/** An event is named by its key, or by the id that consumers see, unless several share that. */
async function keysOf(store: AdminStore, ids: readonly string[]): Promise<(id: string) => string> {
  const keys = await store.findKeys({ ids });
  for (const [id, several] of keys) {
    if (several.length === 1) continue;
    const more = several.length > maxNamedFaults ? ' and more' : '';
    throw new RequestRefused(
      'UnknownEvent',
      `several events have the id "${id}". Name one by its key, oldest first: ${several.slice(0, maxNamedFaults).join(', ')}${more}`,
    );
  }
  return (id) => keys.get(id)?.[0] ?? id;
}

export interface ResolveRequest extends ChangeRequest<{ readonly matched: number }> {
  /** Named letters make one transaction. Filters make one for each page, and an empty set of them chooses all. */
  readonly letters: { readonly eventIds: readonly string[] } | { readonly filters: Filters };
  readonly resolution: Resolution;
}

export interface Resolved {
  readonly dryRun: boolean;
  readonly matched: number;
  /** Less than `matched` where a relay or another person dealt with an event meanwhile. */
  readonly changed: number;
  /** Present if a retry has left captured rows that could not be mapped. */
  readonly unmapped?: number;
}

/** Retries or skips dead letters. A skip by id also takes an event that waits for a retry or its scheduled time. */
export function resolveDeadLetters(driver: Driver, request: ResolveRequest): Promise<Resolved> {
  const { resolution, dryRun = false, signal } = request;
  return withAdminStore(driver, { access: 'write', signal }, async (store) => {
    const { matched, pages } = await choose(store, request);
    let changed = 0;
    let unmapped = 0;
    if (matched > 0 && !dryRun) {
      await requireConsent(request, { matched });
      for await (const page of pages) {
        const eventIds = page.map(({ eventId }) => eventId);
        const done = (await store.resolveDead({ eventIds, resolution })).changed;
        changed += done;
        if (resolution.kind === 'skip' && done < eventIds.length)
          changed += await skipAfterSends(store, eventIds, request);
        if (resolution.kind === 'retry' && done < eventIds.length)
          unmapped += [...(await store.readStates({ eventIds })).values()].filter((state) => state.unmapped).length;
        request.onProgress?.({ done: changed, total: matched });
      }
    }
    return { dryRun, matched, changed, ...(unmapped > 0 && { unmapped }) };
  });
}

/** A relay has claimed some of the events. Each is skipped once its send has failed, and left if that succeeds. */
async function skipAfterSends(
  store: AdminStore,
  eventIds: readonly string[],
  { resolution, signal }: ResolveRequest,
): Promise<number> {
  const deadline = systemClock.now() + sendWatch.forMs;
  for (let changed = 0; ; await pause(systemClock, sendWatch.everyMs, signal)) {
    changed += (await store.resolveDead({ eventIds, resolution })).changed;
    const left = [...(await store.readStates({ eventIds })).values()].filter(
      (state) => state.status === 'IN_FLIGHT' || maySkip(state),
    );
    if (left[0] === undefined) return changed;
    if (systemClock.now() > deadline || left.every(({ status, beingSent }) => status === 'IN_FLIGHT' && !beingSent)) {
      throw new Refusal(
        `${left.length} of the ${eventIds.length} events could not be skipped: "${left[0].eventId}" is still IN_FLIGHT. ` +
          'See that a relay runs, and skip it again once its send has ended',
      );
    }
  }
}

const maySkip = ({ waitsFor }: EventState): boolean => waitsFor !== null && waitsFor !== 'replay';

type Page = readonly { readonly eventId: string }[];

async function choose(
  store: AdminStore,
  { letters, resolution }: ResolveRequest,
): Promise<{ matched: number; pages: AsyncIterable<Page> | Iterable<Page> }> {
  if ('filters' in letters) {
    const found = await store.findDead(letters);
    return { matched: found.count, pages: found.pages(pageSize) };
  }
  const named = await requireAll(store, letters.eventIds, resolution);
  return { matched: named.length, pages: [named] };
}

/** Refuses the whole list unless the resolution takes each id. Skipping what is skipped already is no error. */
async function requireAll(store: AdminStore, eventIds: readonly string[], resolution: Resolution): Promise<Page> {
  const keyOf = await keysOf(store, eventIds);
  const states = await store.readStates({ eventIds: eventIds.map(keyOf) });
  const faults = [...new Set(eventIds)].flatMap((id) => {
    const state = states.get(keyOf(id));
    if (!state) return [unknownEvent(id)];
    const objection = objectionTo(resolution, state);
    return objection ? [`event "${id}" is ${objection}`] : [];
  });
  if (faults.length > 0) {
    const more = faults.length > maxNamedFaults ? `; and ${faults.length - maxNamedFaults} more` : '';
    throw new RequestRefused(
      eventIds.every((id) => states.has(keyOf(id))) ? 'NotDead' : 'UnknownEvent',
      `${faults.slice(0, maxNamedFaults).join('; ')}${more}. Nothing was changed`,
    );
  }
  // Two spellings of a UUID name one event.
  const byStoredId = new Map([...states.values()].map((state) => [state.eventId, state]));
  return [...byStoredId.values()].filter(({ skipped }) => !skipped);
}

export const unmappedMend = 'could not be mapped: mend the table or spec.capture, or use dead skip';

function objectionTo({ kind }: Resolution, state: EventState): string | undefined {
  const { status, skipped, waitsFor } = state;
  if (kind === 'retry' && status === 'DEAD' && state.unmapped) return `a captured row that ${unmappedMend}`;
  if (kind === 'retry') return status === 'DEAD' ? undefined : `${skipped ? 'skipped' : status}, not DEAD`;
  if (skipped || maySkip(state)) return undefined;
  // To lift that hold could leave the aggregate on an older event.
  if (waitsFor === 'replay') return 'held by a replay, which outbox-relay replay --interrupted finishes';
  return `${status}, not DEAD, FAILED or scheduled`;
}
