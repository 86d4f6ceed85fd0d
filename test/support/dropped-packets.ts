import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { runProcess, scratchFolder } from './process.ts';

interface Setting {
  /** An entry of `spec.sinks`, without its name, that reaches its server at 127.0.0.1:`port`. */
  sink: object;
  port: number;
  topic: string;
  secrets?: Record<string, string>;
  secretName?: string;
}

/** What the server holds afterwards, beside copies of `warm`, if no abandoned request arrived. */
export const withoutLateCopies = ['v1', 'v2', '', 'last'];
export const apartFromWarmUp = (values) => values.map((value) => String(value ?? '')).filter((text) => text !== 'warm');

/**
 * Runs dropped-packets-inside.ts in a network namespace of its own, which has only a loopback device. A Unix socket
 * leads from there to the server.
 */
export async function abandonWhilePacketsDrop({ secrets = {}, secretName = 'secret', ...setting }: Setting) {
  const folder = scratchFolder();
  onTestFinished(folder.remove);
  mkdirSync(`${folder.path}/${secretName}`);
  for (const [key, value] of Object.entries(secrets)) writeFileSync(`${folder.path}/${secretName}/${key}`, value);
  const bridge = createServer((inner) => {
    const outer = connect({ host: '127.0.0.1', port: setting.port, noDelay: true });
    inner.pipe(outer).pipe(inner);
    inner.on('error', () => outer.end());
    outer.on('error', () => inner.end());
  });
  await once(bridge.listen(`${folder.path}/bridge`), 'listening');
  onTestFinished(() => void bridge.close());
  const script = [`${import.meta.dirname}/dropped-packets-inside.ts`, JSON.stringify({ ...setting, at: folder.path })];
  await runProcess('unshare', ['--map-root-user', '--net', process.execPath, ...script]);
}
