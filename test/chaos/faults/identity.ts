// A relay must know which database it serves, and whose table it is.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../rig/processes.ts';
import { timings } from '../settings.ts';
import { ambush, type Fault, rowsReturned } from './fault.ts';
import { victim } from './relay.ts';

export const identityFaults: Fault[] = [
  {
    name: 'database-moved',
    layer: 'database',
    weight: 1.5,
    // What waited when the copy was taken is sent from both.
    tries: 1,
    lingers: true,
    async inject(world, _random, span) {
      const { database, relays, writers } = world;
      if (!(await ambush(database.network, rowsReturned, () => {}))) return false;
      const resume = await writers.hold(() => true);
      span.start = Date.now();
      const old = await database.move();
      resume();
      await relays.writeSecrets();
      span.mended = Date.now();
      const left = await within(60_000, async () => (await old.relaySessions()) === 0);
      if (!left) world.complaints.push(`round ${span.round}: a relay stayed on the old server`);
      const tookMs = Date.now() - span.mended;
      await old.remove();
      return `the Secrets named a copy, and all relays had left the old server ${tookMs} ms later`;
    },
  },
  {
    name: 'second-installation',
    layer: 'relay',
    weight: 1.5,
    tries: 0,
    // Its sink confirms everything, so an event that it took would count as lost.
    async inject(world, random, span) {
      const { relays } = world;
      let taken = 0;
      const receiver = createServer((_, response) => {
        taken++;
        response.end();
      });
      await once(receiver.listen(0, '127.0.0.1'), 'listening');
      const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/{topic}`;
      const owner = await victim(world, random);
      // Other routing in the same installation may take over once every owner has been away, as in a database's outage.
      const installation = span.alone && relays.mode === 'MultiReplica' ? random.pick(['green', undefined]) : 'green';
      const rival = await relays.startRival(owner.slot, { http: { url } }, installation);
      const conflict = await within(60_000, async () =>
        (await relays.status(rival))?.problems.some(({ reason }) => reason === 'OwnerConflict'),
      );
      owner.doomed = true;
      await owner.daemon.stop('SIGTERM');
      span.mended = Date.now();
      await sleep(timings.inFlightMs / 2 + 1000);
      await relays.start(owner.slot);
      rival.doomed = true;
      await rival.daemon.stop('SIGKILL');
      receiver.close().closeAllConnections();
      if (!conflict) world.complaints.push(`round ${span.round}: the second installation reported no conflict`);
      if (taken > 0) world.complaints.push(`round ${span.round}: the second installation sent ${taken} events`);
      return `a relay of ${installation ? 'another installation' : 'other routing'} waited while one of the owner's restarted`;
    },
  },
];
