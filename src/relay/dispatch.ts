import type { Message } from '../outbox/sink.ts';
import type { Routing, Row } from '../outbox/store.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import { ownerOf, settingsOf } from '../spec/settings.ts';
import type { FailedOutcome } from './answers.ts';
import { Destination, SinkShare } from './destination.ts';
import { createConverters } from './message/connect.ts';
import { toMessage } from './message/formats.ts';
import { createRouter, onlyRoute, type Route } from './message/routing.ts';
import { assertSound, Unfit } from './message/unfit.ts';
import type { SinkHealth } from './sink-health.ts';
import { tuning } from './tuning.ts';

/** What is still needed of a row once its message is made. Its content would otherwise be held twice. */
type Remembered = Pick<
  Row,
  'eventId' | 'shownId' | 'aggregateId' | 'correlationId' | 'bytes' | 'attempts' | 'writtenAt' | 'ageMs' | 'spared'
>;

/** A claimed row, ready to send, or with the outcome that it has without being sent. */
export type Outgoing = { readonly row: Remembered; readonly destination: Destination } & (
  | { readonly via: SinkHealth; readonly message: Message }
  | { readonly via: null; readonly outcome: FailedOutcome }
);

/** Says where events go. */
export interface Dispatch {
  destinationOf(aggregateId: string, head: Routing): Destination;
  prepare(row: Row): Outgoing;
  /** Stands for the destination of the rows that are unfit to send. */
  readonly nowhere: Destination;
  /** Where every event goes, if the routing knows one place alone. */
  readonly only: Destination | undefined;
  /** The destinations that have had runs, and may be short of room. */
  readonly busy: Set<Destination>;
}

export function createDispatch(resource: OutboxRelay, sinks: readonly SinkHealth[]): Dispatch {
  const { spec } = resource;
  const { publishTimeout } = settingsOf(spec);
  const route = createRouter(spec);
  const options = {
    verifyChecksum: spec.routing.canonical.verifyChecksum,
    source: spec.routing.legacy.source ?? `/outbox-relay/${ownerOf(resource)}`,
    connect: spec.routing.legacy.connect && createConverters(spec.routing.legacy.connect),
  };
  const busy = new Set<Destination>();
  const share = (): SinkShare => new SinkShare(publishTimeout, busy);
  const byName = new Map(sinks.map((via) => [via.name, { via, topic: topicsOfOneSink(share()) }]));
  // The spec refuses a route to a sink that it does not list.
  const sinkOf = ({ sink }: Route) => byName.get(sink) as NonNullable<ReturnType<typeof byName.get>>;
  const unrouted = new Destination(share());
  const nowhere = new Destination(share());
  const only = onlyRoute(spec);
  const onlyDestination = only && sinkOf(only).topic(only.topic);
  return {
    nowhere,
    busy,
    only: onlyDestination,
    destinationOf(aggregateId, { eventType, logicalDestination, routeTopic, routeKey }) {
      if (onlyDestination && logicalDestination === null) return onlyDestination;
      const found = route({ aggregateId, eventType, routeTopic, routeKey }, logicalDestination);
      return typeof found === 'string' ? unrouted : sinkOf(found).topic(found.topic);
    },
    prepare(whole) {
      const { eventId, shownId, aggregateId, correlationId, bytes, attempts, writtenAt, ageMs, spared } = whole;
      const row = { eventId, shownId, aggregateId, correlationId, bytes, attempts, writtenAt, ageMs, spared };
      try {
        assertSound(whole, spec.delivery.maxEventBytes);
        const found = route(whole, whole.canonical?.logical_destination ?? null);
        if (typeof found === 'string') {
          return { row, destination: unrouted, via: null, outcome: { kind: 'UNAVAILABLE', cause: found } };
        }
        const { via, topic } = sinkOf(found);
        const message = toMessage(whole, found, via.sink, options);
        // Base64 and escapes make a message larger than its row, and it is the message that takes up room.
        row.bytes = Math.min(Math.max(bytes, message.value?.length ?? 0), spec.delivery.maxEventBytes);
        return { row, destination: topic(found.topic), via, message };
      } catch (error) {
        if (!(error instanceof Unfit)) throw error;
        const outcome = { kind: 'REJECTED_BEFORE_SEND', cause: error.message } as const;
        return { row, destination: nowhere, via: null, outcome };
      }
    },
  };
}

/** Gives each topic its destination, and forgets the idle ones when there are many. */
function topicsOfOneSink(share: SinkShare): (topic: string) => Destination {
  const known = new Map<string, Destination>();
  let forgetAtSize: number = tuning.maxTopicsRemembered;
  return (topic) => {
    let destination = known.get(topic);
    if (destination) return destination;
    if (known.size >= forgetAtSize) {
      for (const [name, each] of known) {
        if (!each.idle) continue;
        known.delete(name);
        share.busy.delete(each);
      }
      forgetAtSize = known.size + tuning.maxTopicsRemembered;
    }
    destination = new Destination(share);
    known.set(topic, destination);
    return destination;
  };
}
