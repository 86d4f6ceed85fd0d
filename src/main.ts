#!/usr/bin/env node
import { writeFileSync } from 'node:fs';
import { CommanderError } from 'commander';
import { createProgram } from './cli/program.ts';
import { ConfigError, messageOf } from './spec/errors.ts';
import { printableLines } from './spec/printable.ts';

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    process.exitCode = error instanceof ConfigError ? 2 : 1;
    const message = printableLines(messageOf(error));
    console.error(`outbox-relay: ${message}`);
    // In a pod, this is how the cause reaches the resource's status. A command under `kubectl exec` inherits the
    // variable, and its error would pass for the cause of the container's next exit.
    const terminationLog = process.env.OUTBOX_RELAY_TERMINATION_LOG;
    if (terminationLog && process.pid === 1) writeFileSync(terminationLog, message);
  }
}
