import { describe } from 'vitest';
import type { Harness } from './harness.ts';

// Each of these files has a default export, which takes a Harness and declares its tests.
const files = import.meta.glob('./{store,admin,migrator,checks}-*.ts', { eager: true, import: 'default' });

/** Declares every case that a Driver must pass. */
export function driverConformance(harness: Harness) {
  for (const [file, declare] of Object.entries(files)) {
    describe(file.slice('./'.length, -'.ts'.length), () => declare(harness));
  }
}
