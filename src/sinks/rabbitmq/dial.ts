import type { Socket } from 'node:net';
import { type ChannelModel, type ConfirmChannel, connect, credentials as mechanisms } from 'amqplib';
import type { Credentials } from '../../outbox/sink.ts';
import { ConfigError } from '../../spec/errors.ts';
import { socketCause } from '../common/outcomes.ts';
import { gatherWrites, openTcp, resetOnClose } from '../common/sockets.ts';
import { within } from '../common/within.ts';
import type { RabbitmqSpec } from './schema.ts';

const HEARTBEAT_SECONDS = 15;

export interface Dialed {
  readonly model: ChannelModel;
  readonly channel: ConfirmChannel;
  /** `host:port`, the only part of the URL that may be shown. */
  readonly address: string;
  /** Resets the socket, which drops all that is buffered for it, which the client's own `close` would still send. */
  destroy(): void;
}

export async function dial(spec: RabbitmqSpec, credentials: Credentials, timeoutMs: number): Promise<Dialed> {
  const { login, ...target } = parseUrl(await credentials.secret(spec.urlSecretRef), spec);
  const tls = await credentials.tls(spec.tls ?? {});
  const address = `${target.hostname}:${target.port}`;
  const stop = new AbortController();
  const destroy = (): void => stop.abort();

  async function open(): Promise<Dialed> {
    // The client makes its own socket, but puts TLS on one that it is given.
    const tcp = target.protocol === 'amqps' ? await openTcp(target.hostname, target.port, stop.signal) : undefined;
    const options = { ...tls, credentials: login, noDelay: true, ...(tcp ? { socket: tcp } : { signal: stop.signal }) };
    const clientProperties = { connection_name: 'outbox-relay' };
    const model = await connect({ ...target, heartbeat: HEARTBEAT_SECONDS }, { ...options, clientProperties });
    const { stream } = model.connection as unknown as { stream: Socket };
    resetOnClose(stream, tcp ?? stream);
    gatherWrites(stream);
    // Every error is followed by `close`, which carries it.
    model.on('error', () => {});
    return { model, channel: await model.createConfirmChannel(), address, destroy };
  }

  try {
    return await within(timeoutMs, open(), 'it does not answer');
  } catch (error) {
    destroy();
    const cause = socketCause(error);
    // The client drops the broker's reason at this step of the handshake.
    const refusedVhost = cause.startsWith('Expected ConnectionOpenOk');
    const why = refusedVhost ? "the URL's virtual host does not exist, or the user has no access to it" : cause;
    throw new Error(`cannot connect to RabbitMQ at ${address}: ${why}`);
  }
}

function parseUrl(text: string, { urlSecretRef: ref, tls, allowPlaintext }: RabbitmqSpec) {
  const refuse = (why: string) => new ConfigError(`the URL in key "${ref.key}" of Secret "${ref.name}" ${why}`);
  const url = URL.parse(text.trim());
  // An unescaped "/", "?" or "#" in a password would turn its start into the host, which causes show.
  if (!url || !/^amqps?:$/.test(url.protocol) || !url.hostname || /@/.test(url.pathname + url.search + url.hash)) {
    throw refuse('must read amqps://user:password@host:port/vhost, with special characters percent-encoded');
  }
  if (url.search) throw refuse('has a query, and the relay takes no settings from there');
  const secure = url.protocol === 'amqps:';
  if (!secure && tls) throw refuse('is amqp://, on which tls has no effect: write amqps://');
  if (!secure && !allowPlaintext) {
    throw refuse('is amqp://, which exposes the password: write amqps://, or set allowPlaintext: true');
  }
  if (!url.username && !tls?.certSecretRef) throw refuse('names no user, and tls has no client certificate');
  let login: ReturnType<typeof mechanisms.external>;
  try {
    login = url.username
      ? mechanisms.plain(decodeURIComponent(url.username), decodeURIComponent(url.password))
      : mechanisms.external();
  } catch {
    throw refuse('has a "%" that starts no escape: write it as %25');
  }
  return {
    protocol: secure ? 'amqps' : 'amqp',
    hostname: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || (secure ? 5671 : 5672)),
    vhost: url.pathname.slice(1),
    login,
  };
}
