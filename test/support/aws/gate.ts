import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { login, loginRef } from '../brokers/broker.ts';
import { keepingAlive } from '../keep-alive.ts';
import { freePort } from '../ports.ts';
import { brokenBatchRule, isSignedWith } from './rules.ts';
import { account, type Call, type Kind, type Reply, readCall, refusalReply, region } from './wire.ts';

/** What is behind the gate. Without a reply, the connection is reset. */
export type Backend = (
  call: Call,
  request: IncomingMessage,
  body: Buffer,
) => Reply | undefined | Promise<Reply | undefined>;

/** An entry of `spec.sinks`, without its name. One Secret holds both the key's id and its secret. */
export function awsSinkAt(kind: Kind, origin: string, name = '{topic}.fifo', more = {}): object {
  const aws = { region, accessKeyIdSecretRef: loginRef, secretAccessKeySecretRef: loginRef };
  const place =
    kind === 'sqs'
      ? { queueUrl: `${origin}/${account}/${name}` }
      : { topicArn: `arn:aws:sns:${region}:${account}:${name}`, endpoint: origin };
  return { [kind]: { ...place, aws, allowPlaintext: true, ...more } };
}

/** An endpoint of both services that checks signatures and AWS's limits, and leaves the rest to `backend`. */
export async function startGate(backend: Backend, { port = 0, tls = undefined, secret = login.password } = {}) {
  /** The limits that requests have broken. */
  const breaches: string[] = [];

  function answer(request: IncomingMessage, body: Buffer) {
    const call = readCall(request, body.toString());
    if (!isSignedWith(secret, call.kind, request, body)) {
      // AWS too quotes the request here.
      const message = `The signature does not match: ${request.headers.authorization}`;
      return refusalReply(call.kind, { code: 'SignatureDoesNotMatch', status: 403, message });
    }
    const broken = call.action.endsWith('Batch') && brokenBatchRule(call);
    if (!broken) return backend(call, request, body);
    breaches.push(broken);
    return refusalReply(call.kind, { code: 'InvalidParameterValue', message: broken });
  }

  const server = (tls ? createTlsServer : createServer)({ ...tls, ...keepingAlive }, async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    const reply = body && (await answer(request, body));
    if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
    else request.socket.destroy();
  });
  port ||= await freePort();
  const start = async () => void (await once(server.listen(port, '127.0.0.1'), 'listening'));
  async function kill() {
    const closed = once(server.close(), 'close');
    server.closeAllConnections();
    await closed;
  }
  await start();
  return { port, origin: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`, breaches, start, kill };
}
