// The application's table and its mapping change, while the writers go on.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Mapping, renamable } from '../rig/application.ts';
import { within } from '../rig/processes.ts';
import { type Fault, patienceMs, type World } from './fault.ts';

const mappingOf = ({ database }: World) => database.mapping as Mapping;

async function remap(world: World): Promise<void> {
  mappingOf(world).version++;
  await world.relays.migrate(world.broker.sink);
}

const rename = ({ database }: World, from: string, to: string) =>
  database.query(`ALTER TABLE outbox RENAME COLUMN ${from} TO ${to}`);

/** What the leader says of the capture. */
async function reported({ relays }: World, reason: string): Promise<boolean> {
  const statuses = await Promise.all(relays.current.map((relay) => relays.status(relay)));
  return statuses.some((status) => status?.problems.some((problem) => problem.reason === reason));
}

/** No fault here takes the trigger away, so a gap is a false alarm. */
export async function falseGaps({ relays }: World): Promise<string[]> {
  const { gaps } = JSON.parse(await relays.command('status', '--json')).capture;
  return gaps.map((gap: object) => `the capture reports a gap: ${JSON.stringify(gap)}`);
}

const renamed = (name: string, mend: 'renamed back' | 'mapped under its new name'): Fault => ({
  name,
  layer: 'database',
  weight: 3,
  tries: 0,
  needsCapture: true,
  async inject(world, random, span) {
    const { database, complaints } = world;
    const { columns } = mappingOf(world);
    const column = random.pick([...renamable]);
    const [from, to] = [columns[column], `${column}_${span.round}`];
    const kept = () => database.count('outbox_event WHERE unmapped IS NOT NULL');
    // Kept rows cannot be tried, and nor can the events behind them.
    span.stopsConfirmations = true;
    await rename(world, from, to);
    await within(patienceMs, kept);
    if (!(await within(60_000, () => reported(world, 'CaptureBroken'), 250))) {
      complaints.push(`round ${span.round}: no relay reported that ${from} was renamed`);
    }
    const rows = await kept();
    if (mend === 'renamed back') await rename(world, to, from);
    else {
      columns[column] = to;
      await remap(world);
    }
    span.mended = Date.now();
    if (!(await within(60_000, async () => (await kept()) === 0, 250))) {
      complaints.push(`round ${span.round}: rows were still kept after ${from} was ${mend}`);
    }
    return rows > 0 && `${rows} rows were kept until ${from} was ${mend}`;
  },
});

export const captureFaults: Fault[] = [
  {
    name: 'mapping-changed',
    layer: 'database',
    weight: 3,
    tries: 0,
    needsCapture: true,
    async inject(world, random) {
      const changes = random.between(1, 3);
      const before = world.writers.committed;
      for (let change = 0; change < changes; change++) {
        await remap(world);
        await sleep(random.between(0, 300));
      }
      const meanwhile = world.writers.committed - before;
      const met = `outbox_event WHERE ${world.database.sql.mappingMet} = $1`;
      const seen = await within(patienceMs, () => world.database.count(met, [`${mappingOf(world).version}`]));
      return !!seen && meanwhile > 0 && `${meanwhile} events were committed during ${changes} changes of the mapping`;
    },
  },
  renamed('column-renamed', 'renamed back'),
  renamed('column-remapped', 'mapped under its new name'),
];
