import { SchemaFault } from '../../outbox/driver.ts';

/** Keeps what the last check of the table found, and stops the relay's work while that is a fault. */
export interface Watch<Schema> {
  /** Checks the table, and keeps the result. */
  inspect(): Promise<Schema>;
  /** Checks it again, and calls `onChange` if it has been mended, or is sound but not as it was. */
  verify(): Promise<void>;
  /** Throws the fault, if there is one. */
  assertSound(): void;
  /** Does the work unless there is a fault. */
  ifSound<T>(work: () => Promise<T>): Promise<T>;
  /** For work that goes on during a fault. That says more than the server's error about the same thing. */
  explain(error: unknown): never;
}

export function createWatch<Schema>(check: () => Promise<Schema>, onChange: () => Promise<unknown>): Watch<Schema> {
  let fault: SchemaFault | undefined;
  let last: string | undefined;

  async function inspect(): Promise<Schema> {
    try {
      const schema = await check();
      fault = undefined;
      last = JSON.stringify(schema);
      return schema;
    } catch (error) {
      if (error instanceof SchemaFault) [fault, last] = [error, undefined];
      throw error;
    }
  }

  function assertSound(): void {
    if (fault) throw fault;
  }

  return {
    inspect,
    async verify() {
      const before = last;
      await inspect();
      if (last !== before) await onChange();
    },
    assertSound,
    ifSound: (work) => (fault ? Promise.reject(fault) : work()),
    explain(error) {
      throw fault ?? error;
    },
  };
}
