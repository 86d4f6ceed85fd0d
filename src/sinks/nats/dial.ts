import type { Socket } from 'node:net';
import {
  type Authenticator,
  credsAuthenticator,
  type NatsConnection,
  NatsConnectionImpl,
  setTransportFactory,
  tokenAuthenticator,
  usernamePasswordAuthenticator,
} from '@nats-io/transport-node';
import { NodeTransport } from '@nats-io/transport-node/lib/node_transport.js';
import type { Credentials } from '../../outbox/sink.ts';
import { ConfigError } from '../../spec/errors.ts';
import { socketCause } from '../common/outcomes.ts';
import { resetOnClose } from '../common/sockets.ts';
import type { NatsSpec } from './schema.ts';

const PING_INTERVAL_MS = 10_000;

class TidyTransport extends NodeTransport {
  #tcp: Socket | undefined;

  override async dial(address: { hostname: string; port: number }): Promise<Socket> {
    this.#tcp = await super.dial(address);
    return this.#tcp;
  }

  /** Called once the socket is ready, with TLS if there is to be any. */
  override setupHandlers(): void {
    resetOnClose(this.socket, this.#tcp ?? this.socket);
    super.setupHandlers();
  }

  /** The client's own transport leaves the socket open when a server accepts it and then says nothing. */
  override close(error?: Error): Promise<void> {
    if (!this.connected) this.discard();
    return super.close(error);
  }
}

/** Connects to the first server that lets us in, starting at a random one so that relays spread out. */
export async function dial(spec: NatsSpec, credentials: Credentials, timeoutMs: number): Promise<NatsConnection> {
  const authenticator = await login(spec, credentials);
  const tls = spec.tls && (await credentials.tls(spec.tls));
  const start = Math.floor(Math.random() * spec.servers.length);
  const causes: string[] = [];
  for (const server of [...spec.servers.slice(start), ...spec.servers.slice(0, start)]) {
    // Unless it is told the host, Node checks the certificate of a server named by its address against "localhost".
    const host = server.replace(/^nats:\/\/|:\d+$/g, '').replace(/^\[|\]$/g, '');
    try {
      setTransportFactory({ factory: () => new TidyTransport() });
      return await NatsConnectionImpl.connect({
        servers: server,
        name: 'outbox-relay',
        reconnect: false,
        ignoreClusterUpdates: true,
        timeout: Math.ceil(timeoutMs / Math.min(spec.servers.length, 3)),
        pingInterval: PING_INTERVAL_MS,
        ...(authenticator && { authenticator }),
        ...(tls && { tls: { ...tls, ...{ host } } }),
      });
    } catch (error) {
      const cause = socketCause(error);
      // A server that wants a client certificate says so and hangs up, and the reset can overtake what it said.
      const mayWantCertificate = tls && !tls.cert && /ECONNRESET|EPIPE/.test(cause);
      causes.push(`${server}: ${cause}${mayWantCertificate ? ' (it may require a client certificate)' : ''}`);
    }
  }
  throw new Error(`cannot connect to NATS at ${causes.sort().slice(0, 3).join('; ')}`);
}

async function login(spec: NatsSpec, credentials: Credentials): Promise<Authenticator | undefined> {
  if (spec.tokenSecretRef) return tokenAuthenticator(await credentials.secret(spec.tokenSecretRef));
  if (spec.passwordSecretRef) {
    const user = spec.usernameSecretRef ? await credentials.secret(spec.usernameSecretRef) : spec.username;
    return usernamePasswordAuthenticator(user ?? '', await credentials.secret(spec.passwordSecretRef));
  }
  const ref = spec.credsSecretRef;
  if (!ref) return undefined;
  // The client's parser wants each line, the last too, to end in a bare line feed.
  const file = `${(await credentials.secret(ref)).replaceAll('\r\n', '\n')}\n`;
  const authenticator = credsAuthenticator(Buffer.from(file));
  try {
    authenticator('check');
  } catch {
    throw new ConfigError(`key "${ref.key}" of Secret "${ref.name}" is not a NATS creds file with a JWT and a seed`);
  }
  return authenticator;
}
