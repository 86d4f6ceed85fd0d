import { DestinationMissing, type Message, type Sink } from '../../../outbox/sink.ts';
import { messageOf } from '../../../spec/errors.ts';
import { quoted, Unfit, unavailable, unsent } from '../outcomes.ts';
import { TopicWatch } from '../topic-watch.ts';
import { Batches } from './batches.ts';
import { deliver } from './deliver.ts';
import { isReserved } from './encode.ts';
import { Judge, type Reason, reasonOf, refusalIn } from './refusals.ts';
import type { Service } from './service.ts';
import type { Transport } from './transport.ts';

const LOOK_TIMEOUT_MS = 20_000;
/** Stands for `{topic}` in a probe. */
const PROBED_TOPIC = 'probe';
/** AWS gives these answers only to a caller whose signature it has accepted, and who may still be allowed to send. */
const SAYS_NOTHING: readonly Reason[] = ['denied', 'throttled'];

export function awsSink(transport: Transport, service: Service): Sink {
  const isFixed = !service.template.includes('{topic}');
  const batches = new Batches((name, batch) =>
    deliver(transport, service, name, batch, performance.now() + transport.timeoutMs),
  );

  /** Rejects with a cause fit to show, unless AWS answers or refuses for one of the `excused` reasons. */
  async function ask<T>(
    name: string,
    request: (name: string, signal: AbortSignal) => Promise<T>,
    excused: readonly Reason[],
  ) {
    try {
      return await transport.call(Math.min(LOOK_TIMEOUT_MS, transport.timeoutMs), (signal) => request(name, signal));
    } catch (error) {
      const [judge, refusal] = [new Judge(service, name), refusalIn(error)];
      if (refusal && excused.includes(reasonOf(refusal))) return undefined;
      if (!refusal) transport.dropIdle();
      const { cause } = refusal ? judge.refused(refusal) : judge.broken(error);
      throw refusal && reasonOf(refusal) === 'missing' ? new DestinationMissing(cause) : new Error(cause);
    }
  }

  const { examine } = service;
  const watch = examine && new TopicWatch((name) => ask(name, examine, []));

  return {
    async publish(run, mayStart) {
      // A batch can fail in part, so the rest of the run must wait until this message is confirmed.
      const message = run[0] as Message;
      try {
        const name = isFixed ? service.template : nameOf(service, message.topic);
        const fault = watch && (await watch.fault(name));
        return fault ? unavailable(fault) : batches.add(name, message, mayStart);
      } catch (error) {
        return unsent(error);
      }
    },

    async probe() {
      const name = service.template.replaceAll('{topic}', PROBED_TOPIC);
      await ask(name, service.look, isFixed ? SAYS_NOTHING : [...SAYS_NOTHING, 'missing', 'form']);
    },

    async checkTopic(topic) {
      try {
        const name = nameOf(service, topic);
        return examine ? await ask(name, examine, []) : void (await ask(name, service.look, SAYS_NOTHING));
      } catch (error) {
        return messageOf(error);
      }
    },

    reservesHeader: isReserved,

    close: async () => transport.close(),
  };
}

/** Throws Unfit. A topic that is written with `.fifo` does not get it twice. */
function nameOf({ template, noun, maxNameLength }: Service, topic: string): string {
  const stem = template.endsWith('.fifo') ? topic.replace(/\.fifo$/, '') : topic;
  const name = template.replaceAll('{topic}', () => stem);
  if (name.length <= maxNameLength && /^[-\w]+(\.fifo)?$/.test(name)) return name;
  throw new Unfit(
    `topic ${quoted(topic)} gives no name of an ${noun}, which has up to ${maxNameLength} letters, digits, "-" and "_"`,
  );
}
