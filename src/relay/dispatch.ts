import type { Message } from '../outbox/sink.ts';
import type { Head, Row } from '../outbox/store.ts';
import { Destination } from './destination.ts';
import { type FormatOptions, toMessage } from './message/formats.ts';
import type { Router } from './message/routing.ts';
import { assertSound, Unfit } from './message/unfit.ts';
import type { FailedOutcome } from './outcomes.ts';
import type { Outlet } from './outlet.ts';

/** What is still needed of a row once its message is made. Its content would otherwise be held twice. */
export type Stub = Pick<Row, 'eventId' | 'correlationId' | 'bytes' | 'attempts' | 'ageMs' | 'outageAgeMs'>;

/** A claimed row, ready to send, or with the outcome that it has without being sent. */
export type Parcel = { readonly row: Stub; readonly destination: Destination } & (
  | { readonly outlet: Outlet; readonly message: Message }
  | { readonly outlet: null; readonly outcome: FailedOutcome }
);

export interface Dispatch {
  /** Where a head is likely to go, before it is claimed. */
  destinationOf(head: Head): Destination;
  pack(row: Row): Parcel;
}

export function createDispatch(
  route: Router,
  outlets: readonly Outlet[],
  options: FormatOptions & { readonly maxEventBytes: number },
): Dispatch {
  const byName = new Map(outlets.map((outlet) => [outlet.name, outlet]));
  const unrouted = new Destination({ held: 0 });
  const deadEnd = new Destination({ held: 0 });
  return {
    destinationOf(head) {
      const found = route(head, head.logicalDestination);
      return (typeof found !== 'string' && byName.get(found.sink)?.destination(found.topic)) || unrouted;
    },
    pack(row) {
      const { eventId, correlationId, bytes, attempts, ageMs, outageAgeMs } = row;
      const stub = { eventId, correlationId, bytes, attempts, ageMs, outageAgeMs };
      try {
        assertSound(row, options.maxEventBytes);
        const found = route(row, row.canonical?.logical_destination ?? null);
        if (typeof found === 'string') {
          return { row: stub, destination: unrouted, outlet: null, outcome: { kind: 'UNAVAILABLE', cause: found } };
        }
        // The spec refuses a route to a sink that it does not list.
        const outlet = byName.get(found.sink) as Outlet;
        const message = toMessage(row, found, outlet.sink, options);
        return { row: stub, destination: outlet.destination(found.topic), outlet, message };
      } catch (error) {
        if (!(error instanceof Unfit)) throw error;
        const outcome = { kind: 'REJECTED_BEFORE_SEND', cause: error.message } as const;
        return { row: stub, destination: deadEnd, outlet: null, outcome };
      }
    },
  };
}
