// An application's own table, in Debezium's shape, and its capture.

export const applicationTable = `CREATE TABLE outbox (
  id uuid PRIMARY KEY, aggregatetype varchar(255) NOT NULL, aggregateid varchar(255) NOT NULL,
  type varchar(255) NOT NULL, payload jsonb)`;

/** The mapping that equals Debezium's router, but for its topic: each drain has a topic of its own. */
export const capture = {
  table: 'outbox',
  eventId: '{id}',
  aggregateId: '{aggregatetype}:{aggregateid}',
  eventType: '{type}',
  key: '{aggregateid}',
  headers: { id: '{id}' },
};

/** With the topic too. */
export const routedCapture = {
  capture: { ...capture, topic: 'outbox.event.{aggregatetype}' },
  routing: { legacy: { topic: '{topic}' } },
};
