/** The columns that faults rename. Writers name none of them. */
export const renamable = ['aggregateid', 'type', 'payload'] as const;

/** The resource's `spec.capture`, which faults change. Every version of it gives the same envelope. */
export class Mapping {
  readonly columns: Record<(typeof renamable)[number], string> = {
    aggregateid: 'aggregateid',
    type: 'type',
    payload: 'payload',
  };
  /** Goes into a header, which shows the mapping that each copy met. */
  version = 0;

  spec(): object {
    const { aggregateid, type, payload } = this.columns;
    return {
      table: 'outbox',
      eventId: '{id}',
      aggregateId: `{${aggregateid}}`,
      eventType: `{${type}}`,
      payload,
      occurredAt: 'timestamp',
      headers: { id: '{id}', mapping: `${this.version}` },
    };
  }
}
