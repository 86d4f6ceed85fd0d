import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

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
  setFlagsFromString('--heap-growing-percent=50');
  // A batch's objects outlive one collection, from which V8 would wrongly conclude that they are long-lived.
  setFlagsFromString('--no-allocation-site-pretenuring');
}

const largeRow = 64 * 1024;
const maxGrowth = 40 * 1024 * 1024;

function allocated(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}

/**
 * A large row is copied several times on its way, and V8 lets such copies pile up to a hundred megabytes before it
 * collects them. Call the result with the rows and bytes of each claim.
 */
export function createSweeper(): (rows: number, bytes: number) => void {
  let collect: ((options?: { type: 'minor' }) => void) | undefined;
  let least = allocated();
  return (rows, bytes) => {
    if (bytes < rows * largeRow || allocated() + bytes < least + maxGrowth) return;
    if (!collect) setFlagsFromString('--expose-gc');
    collect ??= runInNewContext('gc') as () => void;
    collect({ type: 'minor' });
    if (allocated() + bytes < least + maxGrowth) return;
    collect();
    least = allocated() - bytes;
  };
}
