import type { Credentials } from '../../outbox/sink.ts';
import { ConfigError } from '../../spec/errors.ts';
import { describeCode } from './codes.ts';
import { type Address, Connection } from './connection.ts';
import { closedFault, Fault } from './faults.ts';
import { authenticate, type Call, type SaslReply, speaksOurVersions, type Versions, versionsCall } from './kafkajs.ts';
import type { KafkaSpec } from './schema.ts';

export interface Settings {
  readonly spec: KafkaSpec;
  readonly credentials: Credentials;
  readonly publishTimeoutMs: number;
  /** The time to stamp on records, in milliseconds since the epoch. Nothing else depends on it. */
  readonly now: () => number;
  /** Aborted when the sink closes. */
  readonly closed: AbortSignal;
}

const CLIENT_ID = 'outbox-relay';
const MAX_IDLE = 10;

/** How long to wait for a connection, or for a reply that involves no write. */
export const setupTimeoutMs = (settings: Settings): number => Math.min(10_000, settings.publishTimeoutMs / 2);

/** The connections to one address. Each is lent to one caller at a time. */
export class Pool {
  readonly address: Address;
  readonly #settings: Settings;
  readonly #all = new Set<Connection>();
  readonly #idle: Connection[] = [];
  readonly #onHangUp: () => void;

  constructor(address: Address, settings: Settings, onHangUp: () => void) {
    this.#onHangUp = onHangUp;
    this.address = address;
    this.#settings = settings;
  }

  get empty(): boolean {
    return this.#all.size === 0;
  }

  /** Lends a connection to `work`. If that fails, the idle ones go too: what killed one has likely killed them all. */
  async use<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    const connection = this.#takeIdle() ?? (await this.#connect());
    try {
      const result = await work(connection);
      if (this.#idle.push(connection) > MAX_IDLE) this.#idle.shift()?.end(closedFault());
      return result;
    } catch (error) {
      for (const suspect of [connection, ...this.#idle.splice(0)]) suspect.end(closedFault());
      throw error;
    }
  }

  close(): void {
    for (const connection of this.#all) connection.end(closedFault());
  }

  #takeIdle(): Connection | undefined {
    for (let connection = this.#idle.pop(); connection; connection = this.#idle.pop()) {
      if (connection.usable) return connection;
      connection.end(closedFault());
    }
    return undefined;
  }

  async #connect(): Promise<Connection> {
    if (this.#settings.closed.aborted) throw closedFault();
    const connection: Connection = new Connection(this.address, CLIENT_ID, () => {
      this.#all.delete(connection);
      if (connection.hungUp) this.#onHangUp();
    });
    this.#all.add(connection);
    const timeoutMs = setupTimeoutMs(this.#settings);
    const timer = setTimeout(
      () => connection.end(new Fault(`connecting to ${connection.name} timed out after ${timeoutMs} ms`)),
      timeoutMs,
    );
    try {
      await handshake(connection, this.address, this.#settings);
      return connection;
    } catch (error) {
      throw connection.end(setupFault(error, connection));
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Credentials are read anew for each connection, which is how a rotation takes effect. */
async function handshake(connection: Connection, address: Address, settings: Settings): Promise<void> {
  const { spec, credentials } = settings;
  const timeoutMs = setupTimeoutMs(settings);
  const tls = spec.tls && (await credentials.tls(spec.tls));
  if (tls) connection.hangUpHint = 'if its listener has no TLS, remove tls';
  await connection.open(address, tls);

  connection.hangUpHint = tls
    ? 'its listener may need a client certificate that it trusts'
    : 'if its listener requires TLS, set tls';
  const { apiVersions } = await connection.send(versionsCall(), timeoutMs);
  const versions: Versions = Object.fromEntries(apiVersions.map((api) => [api.apiKey, api]));
  if (!speaksOurVersions(versions)) {
    throw new Fault(`${connection.name} lacks Produce v7 or Metadata v6, which came with Kafka 2.1`, { patienceMs: 0 });
  }
  connection.versions = versions;
  if (!spec.sasl) {
    connection.hangUpHint = 'if its listener requires SASL, set sasl';
    return;
  }

  const { mechanism, usernameSecretRef, passwordSecretRef } = spec.sasl;
  const username = usernameSecretRef ? await credentials.secret(usernameSecretRef) : (spec.sasl.username as string);
  const password = await credentials.secret(passwordSecretRef);
  // A name that is kept in a Secret may be half of an API key.
  const user = usernameSecretRef
    ? `the user in Secret "${usernameSecretRef.name}"`
    : `user ${JSON.stringify(username)}`;
  const step = async (call: Call<SaslReply>): Promise<SaslReply> => {
    const reply = await connection.send(call, timeoutMs);
    if (reply.errorCode === 0) return reply;
    // kafkajs rewraps what is thrown here, so the fault is left with the connection.
    const why = saslRefusal(reply, mechanism, user);
    throw connection.end(new Fault(`${connection.name} ${why}`, { patienceMs: 0 }));
  };
  const startedAt = performance.now();
  const lifetimeMs = await authenticate({ mechanism, username, password }, versions, step);
  // A new connection does all that re-authenticating on this one would.
  if (lifetimeMs > 0) connection.retireAt = startedAt + lifetimeMs * 0.8;
}

function saslRefusal({ errorCode, enabledMechanisms = [] }: SaslReply, mechanism: string, user: string): string {
  if (errorCode === 58) return `refused the credentials: ${mechanism} authentication failed for ${user}`;
  if (errorCode === 34) return 'does not use SASL on this listener';
  const offered = enabledMechanisms.filter((name) => /^[A-Z0-9_-]{1,20}$/.test(name)).join(', ');
  if (errorCode === 33) return `does not offer SASL ${mechanism}, only: ${offered}`;
  return `answered ${describeCode(errorCode).name} to SASL ${mechanism}`;
}

function setupFault(error: unknown, connection: Connection): Fault {
  if (error instanceof Fault) return error;
  const { name, code } = error as NodeJS.ErrnoException;
  let message = `connecting to ${connection.name} failed (${code ?? name})`;
  if (error instanceof ConfigError) message = error.message;
  else if (code?.startsWith('ERR_OSSL')) message = `the TLS certificate and key are not a matching PEM pair (${code})`;
  else if (name === 'KafkaJSSASLAuthenticationError') message = `${connection.name} broke the rules of SASL`;
  return new Fault(message, { patienceMs: 0 });
}
