import { steadyBacklog } from './faults/backlog.ts';
import { captureFaults } from './faults/capture.ts';
import { databaseFaults } from './faults/database.ts';
import { destinationFaults } from './faults/destination.ts';
import type { Fault } from './faults/fault.ts';
import { identityFaults } from './faults/identity.ts';
import { kafkaFaults } from './faults/kafka.ts';
import { mysqlFaults } from './faults/mysql.ts';
import { postgresFaults } from './faults/postgres.ts';
import { relayFaults } from './faults/relay.ts';
import { sinkFaults } from './faults/sink.ts';
import { seeded } from './random.ts';

export const allFaults: Fault[] = [
  ...relayFaults,
  ...sinkFaults,
  ...kafkaFaults,
  ...destinationFaults,
  ...databaseFaults,
  ...postgresFaults,
  ...mysqlFaults,
  ...identityFaults,
  ...captureFaults,
  steadyBacklog,
];

/** Faults that are in force together, each starting after its delay. Flow must be back before the next round. */
export type Round = { readonly fault: Fault; readonly delayMs: number }[];

/** Each fault alone, in a seeded order, and then without end one of each layer at once. */
export function* schedule(faults: readonly Fault[], seed: number): Generator<Round, never> {
  const random = seeded(seed, 'schedule');
  const shuffled = faults.map((fault) => ({ fault, key: random.next() })).sort((a, b) => a.key - b.key);
  for (const { fault } of shuffled) yield [{ fault, delayMs: 0 }];
  const layers = [...new Set(faults.filter(({ weight }) => weight > 0).map(({ layer }) => layer))];
  while (layers.length === 0) yield [{ fault: random.pick(faults), delayMs: 0 }];
  for (;;) {
    yield layers.map((layer) => ({
      fault: random.weighted(faults.filter((fault) => fault.layer === layer)),
      delayMs: random.between(0, 1500),
    }));
  }
}
