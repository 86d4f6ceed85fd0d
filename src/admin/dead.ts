import type { AdminStore, DeadLetter, EventDetails, Filters, Resolution } from '../outbox/admin-store.ts';
import type { Driver } from '../outbox/driver.ts';
import { RequestRefused } from './errors.ts';
import { type ChangeRequest, type Request, requireConsent, withAdminStore } from './request.ts';

const pageSize = 1000;
const maxNamedFaults = 5;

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
    const event = await store.readEvent({ eventId, withPayload });
    if (!event) throw new RequestRefused('UnknownEvent', unknownEvent(eventId));
    return event;
  });
}

const unknownEvent = (eventId: string): string => `no event has the id "${eventId}"`;

export interface ResolveRequest extends ChangeRequest<{ readonly matched: number }> {
  /** Named letters make one transaction. Filters make one for each page, and an empty set of them chooses all. */
  readonly letters: { readonly eventIds: readonly string[] } | { readonly filters: Filters };
  readonly resolution: Resolution;
}

export interface Resolved {
  readonly dryRun: boolean;
  readonly matched: number;
  /** Less than `matched` where someone else dealt with a letter meanwhile. */
  readonly changed: number;
}

/** Retries or skips dead letters. */
export function resolveDeadLetters(driver: Driver, request: ResolveRequest): Promise<Resolved> {
  const { resolution, dryRun = false, signal } = request;
  return withAdminStore(driver, { access: 'write', signal }, async (store) => {
    const { matched, pages } = await choose(store, request);
    let changed = 0;
    if (matched > 0 && !dryRun) {
      await requireConsent(request, { matched });
      for await (const page of pages) {
        changed += (await store.resolveDead({ eventIds: page.map(({ eventId }) => eventId), resolution })).changed;
        request.onProgress?.({ done: changed, total: matched });
      }
    }
    return { dryRun, matched, changed };
  });
}

type Page = readonly { readonly eventId: string }[];

async function choose(
  store: AdminStore,
  { letters, resolution }: ResolveRequest,
): Promise<{ matched: number; pages: AsyncIterable<Page> | Iterable<Page> }> {
  if ('filters' in letters) {
    const found = await store.findDead(letters);
    return { matched: found.count, pages: found.pages(pageSize) };
  }
  const dead = await requireDead(store, letters.eventIds, resolution);
  return { matched: dead.length, pages: [dead] };
}

/** Refuses the whole list unless each id is a dead letter. Skipping what is skipped already is no error. */
async function requireDead(store: AdminStore, eventIds: readonly string[], resolution: Resolution): Promise<Page> {
  const states = await store.readStates({ eventIds });
  const faults = [...new Set(eventIds)].flatMap((id) => {
    const state = states.get(id);
    if (!state) return [unknownEvent(id)];
    if (state.status === 'DEAD' || (state.skipped && resolution.kind === 'skip')) return [];
    return [`event "${id}" is ${state.skipped ? 'skipped' : state.status}, not DEAD`];
  });
  if (faults.length > 0) {
    const more = faults.length > maxNamedFaults ? `; and ${faults.length - maxNamedFaults} more` : '';
    throw new RequestRefused(
      eventIds.every((id) => states.has(id)) ? 'NotDead' : 'UnknownEvent',
      `${faults.slice(0, maxNamedFaults).join('; ')}${more}. Nothing was changed`,
    );
  }
  // Two spellings of a UUID name one event.
  const byStoredId = new Map([...states.values()].map((state) => [state.eventId, state]));
  return [...byStoredId.values()].filter(({ status }) => status === 'DEAD');
}
