import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { expect } from 'vitest';
import { scratchFolder, startProcess } from '../support/process.ts';
import { repositoryRoot } from '../support/tools.ts';

/** The command as it is installed, but that a relay listens only on a free port of loopback. */
const command = `#!/bin/sh
[ "$1" = run ] && set -- "$@" --host 127.0.0.1 --port 0
NODE_COMPILE_CACHE='${repositoryRoot}.cache/compile' exec '${process.execPath}' '${repositoryRoot}src/main.ts' "$@"
`;

const blockIn = (text: string) => /^ *```sh\n([\s\S]*?)^ *```/m.exec(text)?.[1];

/** Runs the shell blocks of a page of the manual, as they are written, in a folder of their own. */
export function openPage(page: string, variables: Record<string, string>, cleanUp) {
  const sections = readFileSync(`${repositoryRoot}docs/${page}`, 'utf8').split(/^## /m);
  const sectionOf = (heading: string) => sections.find((section) => section.startsWith(`${heading}\n`));
  const folder = scratchFolder();
  cleanUp(folder.remove);
  mkdirSync(`${folder.path}/bin`);
  writeFileSync(`${folder.path}/bin/outbox-relay`, command, { mode: 0o755 });
  const env = { ...variables, PATH: `${folder.path}/bin${delimiter}${process.env.PATH}` };

  function start(script: string) {
    // A lone command takes the shell's place, so that a signal reaches it.
    const body = script.trim().includes('\n') ? script : `exec ${script}`;
    const running = startProcess('bash', ['-ec', `cd '${folder.path}'\n${body}`], { env });
    cleanUp(() => running.stop('SIGKILL'));
    const closed = new Promise((resolve) => running.child.on('close', resolve));
    const ended = async () => expect(await closed, `${script}\n${running.log()}`).toBe(0);
    return {
      isRunning: () => running.child.exitCode === null,
      log: running.log,
      ended,
      stop: () => running.stop().then(ended),
    };
  }

  return {
    folder: folder.path,
    start,
    run: (script: string) => start(script).ended(),
    block: (heading: string) => blockIn(sectionOf(heading)),
    /** The block of each numbered step under a heading. A step that is only words has none. */
    steps(heading: string, count: number) {
      const steps = sectionOf(heading)
        .split(/^\d+\. /m)
        .slice(1);
      expect(steps, `the steps of ${heading} in ${page}`).toHaveLength(count);
      return steps.map(blockIn);
    },
  };
}
