import type { Settings } from '../../../spec/settings.ts';
import type { Checked } from './outbox.ts';
import { lastValue } from './sequence.ts';

/** A condition that a statement checks once, under its own snapshot, before it takes any row. */
export interface Guard {
  readonly condition: string;
  /** Of the condition's parameters, in their order. */
  values(sequenceAtLeast: string): unknown[];
}

/** Whether this process may claim. Its parameters are numbered from `firstParameter`. */
export function claimGuard(outbox: Checked, settings: Settings, firstParameter: number): Guard {
  const { names, identity } = outbox;
  const [owner, installation, stream, holder, sequence, atLeast] = [0, 1, 2, 3, 4, 5].map(
    (n) => `$${firstParameter + n}`,
  );
  return {
    condition: `EXISTS (
      SELECT FROM ${names.state}
      WHERE owner = ${owner} AND installation = ${installation} AND stream = ${stream}
        AND NOT renumbering AND ${lastValue(`${sequence}`)} >= ${atLeast}
        AND (${holder}::text IS NULL OR (lease_holder = ${holder} AND lease_expires_at > now())))`,
    values: (sequenceAtLeast) => [
      identity.owner,
      identity.installation,
      identity.stream,
      settings.singleInstance ? outbox.holder : null,
      names.sequence,
      sequenceAtLeast,
    ],
  };
}
