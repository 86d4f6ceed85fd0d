import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { Meter } from '../relay/signals.ts';

const semiSpace = '--max-semi-space-size';

/**
 * V8 sizes its heap by the machine, and on a large one lets a relay's few megabytes of live rows take hundreds.
 *
 * The young generation can be bounded only at start-up, so this starts Node again in the same process. Versions
 * without `execve` keep it this small by themselves. A size that the user has chosen stands.
 */
export function boundHeap(): void {
  const { execve } = process as { execve?: (file: string, args: string[], env: NodeJS.ProcessEnv) => never };
  const chosen = `${process.execArgv} ${process.env.NODE_OPTIONS}`.replaceAll('_', '-').includes(semiSpace);
  // Windows has no such call, and it would cut the channel to a parent such as a process manager.
  if (execve && !chosen && process.platform !== 'win32' && !process.send) {
    // Optimising the HTTP client's WebAssembly parser takes 10 MiB, and gains nothing on replies this short.
    const flags = [`${semiSpace}=16`, '--liftoff-only'];
    const args = [process.execPath, ...flags, ...process.execArgv, ...process.argv.slice(1)];
    // glibc would keep a heap for each of the collector's threads, and soon stop giving large buffers back.
    const malloc = { MALLOC_ARENA_MAX: '1', MALLOC_MMAP_THRESHOLD_: '1048576', MALLOC_TRIM_THRESHOLD_: '4194304' };
    execve(process.execPath, args, { ...malloc, ...process.env });
  }
  setFlagsFromString('--heap-growing-percent=40');
  // A batch's objects outlive one collection, from which V8 would wrongly conclude that they are long-lived.
  setFlagsFromString('--no-allocation-site-pretenuring');
}

const largeRow = 64 * 1024;
const hugeClaim = 6 * 1024 * 1024;
const maxGrowth = 18 * 1024 * 1024;

function allocated(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}

let gc: ((options?: { type: 'minor' }) => void) | undefined;

function collect(options?: { type: 'minor' }): void {
  if (!gc) setFlagsFromString('--expose-gc');
  gc ??= runInNewContext('gc') as NonNullable<typeof gc>;
  gc(options);
}

/**
 * A large row is copied several times on its way, and V8 lets such copies pile up to a hundred megabytes before it
 * collects them. The meter that this gives sees the rows come and go, and has them collected in time.
 */
export function sweeping(meter: Meter): Meter {
  let least = allocated();
  let holdsHuge = false;
  const isOver = (coming: number): boolean => allocated() + coming >= least + maxGrowth;
  return {
    ...meter,
    claimed(rows, bytes) {
      meter.claimed(rows, bytes);
      if (bytes >= hugeClaim) {
        holdsHuge = true;
      } else {
        if (bytes < rows * largeRow) return;
        // Buffers are freed a moment after their collection, so the figure that was taken then can be too high.
        least = Math.min(least, allocated() - bytes);
        if (!isOver(bytes)) return;
        collect({ type: 'minor' });
        if (!isOver(bytes)) return;
      }
      collect();
      least = allocated() - bytes;
    },
    recorded(status, rows) {
      meter.recorded(status, rows);
      if (!holdsHuge) return;
      holdsHuge = false;
      // Its copies must be gone before the next one's are made, but the caller still holds them.
      setImmediate(collect);
    },
  };
}
