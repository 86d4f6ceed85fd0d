/** The application's own outbox, for a run with `--capture`. It has Debezium's shape, with types that keep the checker's ids and bytes. */
export const applicationTable = `
  CREATE TABLE outbox (
    id varchar(36) PRIMARY KEY, aggregatetype varchar(255) NOT NULL, aggregateid varchar(255) NOT NULL,
    type varchar(255) NOT NULL, payload json, "timestamp" timestamptz NOT NULL);
  ALTER TABLE outbox OWNER TO relay;
  GRANT SELECT, INSERT, DELETE ON outbox TO app`;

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
