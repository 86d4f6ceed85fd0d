// The only file that touches kafkajs. It uses the library's protocol layer: codecs and SASL.
// These are private modules, hence the exact version pin. The layers above are unfit for an outbox: the producer can
// report success for a write that never happened, and the connection times out by the wall clock, keeps a dead socket
// in use and spins a timer when idle.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const load = (path: string) => require(`kafkajs/src/${path}`);
const Encoder = load('protocol/encoder');

/** One request, and how to read its reply. Decoding leaves error codes in place, since they are per partition. */
export interface Call<Reply> {
  readonly apiKey: number;
  readonly apiVersion: number;
  readonly body: Buffer;
  decode(reply: Buffer): Promise<Reply>;
  /** Stands for the reply of a broker that lacks this request, and would hang up on it. */
  readonly unsupported?: Reply;
}

/** A broker's supported versions, by API key. */
export type Versions = Record<number, { minVersion: number; maxVersion: number }>;

export interface MetadataReply {
  clusterId: string | null;
  brokers: { nodeId: number; host: string; port: number }[];
  topicMetadata: {
    topic: string;
    topicErrorCode: number;
    partitionMetadata: { partitionId: number; leader: number; isr: number[] }[];
  }[];
}

export interface ProduceReply {
  topics: { topicName: string; partitions: { partition: number; errorCode: number }[] }[];
  clientSideThrottleTime: number;
}

export interface ProducerIdReply {
  errorCode: number;
  id: bigint;
  epoch: number;
}

interface ConfigsReply {
  resources: { configEntries: { configName: string; configValue: string | null }[] }[];
}

function call<Reply>(api: string, apiKey: number, apiVersion: number): (body: Buffer) => Call<Reply> {
  const { decode } = load(`protocol/requests/${api}/v${apiVersion}/response`);
  return (body) => ({ apiKey, apiVersion, body, decode });
}

const metadataV6 = call<MetadataReply>('metadata', 3, 6);
const configsV1 = call<ConfigsReply>('describeConfigs', 32, 1);
const versionsV0 = call<{ apiVersions: ({ apiKey: number } & Versions[number])[] }>('apiVersions', 18, 0);

export const produceCall = call<ProduceReply>('produce', 0, 7);

export const versionsCall = () => versionsV0(Buffer.alloc(0));

export const metadataCall = (topics: string[], create: boolean) =>
  metadataV6(new Encoder().writeArray(topics, 'string').writeBoolean(create).buffer);

/** A null list asks for every topic. */
export const allTopicsCall = () => metadataV6(new Encoder().writeInt32(-1).writeBoolean(false).buffer);

/** InitProducerId. With no transactional id, any broker answers it, and the transaction timeout is not used. */
export const producerIdCall = (): Call<ProducerIdReply> => ({
  apiKey: 22,
  apiVersion: 1,
  body: new Encoder().writeString(null).writeInt32(60_000).buffer,
  decode: async (reply) => ({
    errorCode: reply.readInt16BE(4),
    id: reply.readBigInt64BE(6),
    epoch: reply.readInt16BE(14),
  }),
  unsupported: { errorCode: 35, id: -1n, epoch: -1 },
});

export function brokerConfigCall(nodeId: number, name: string) {
  const BROKER = 4;
  const resource = new Encoder().writeInt8(BROKER).writeString(String(nodeId)).writeArray([name], 'string');
  return configsV1(new Encoder().writeArray([resource]).writeBoolean(false).buffer);
}

/** Whether the broker speaks the versions above, as Kafka does from 2.1 on. */
export function speaksOurVersions(versions: Versions): boolean {
  return [produceCall, metadataV6].every((make) => speaks(versions, make(Buffer.alloc(0))));
}

export function speaks(versions: Versions, { apiKey, apiVersion }: Call<unknown>): boolean {
  const range = versions[apiKey];
  return range !== undefined && range.minVersion <= apiVersion && apiVersion <= range.maxVersion;
}

export interface SaslReply {
  errorCode: number;
  enabledMechanisms?: string[];
}

interface SaslStep {
  request: { apiKey: number; apiVersion: number; encode(): Promise<{ buffer: Buffer }> };
  response: { decode(reply: Buffer): Promise<SaslReply> };
}

const silent = { namespace: () => silent, debug() {}, info() {}, warn() {}, error() {} };

/** Runs the SASL exchange over `send`. Resolves to the session's lifetime in milliseconds, or 0 if it has no end. */
export async function authenticate(
  login: { mechanism: string; username: string; password: string },
  versions: Versions,
  send: (call: Call<SaslReply>) => Promise<SaslReply>,
): Promise<number> {
  const connection = {
    sasl: { ...login },
    send: async ({ request, response }: SaslStep) =>
      send({ ...request, body: (await request.encode()).buffer, decode: response.decode }),
  };
  const Authenticator = load('broker/saslAuthenticator');
  const authenticator = new Authenticator(connection, silent, versions, true);
  await authenticator.authenticate();
  return Number(authenticator.sessionLifetime);
}
