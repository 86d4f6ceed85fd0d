# Relays a MySQL or MariaDB table that a poller has been reading, and leaves it as it is:
#
#   CREATE TABLE outbox (
#     id BIGINT AUTO_INCREMENT PRIMARY KEY, order_id VARCHAR(64) NOT NULL, type VARCHAR(100) NOT NULL,
#     payload JSON NOT NULL, created_at DATETIME(6) NOT NULL, processed_at DATETIME(6));
#
# `outbox-relay init` prints such a manifest for your own table, or for a Debezium connector.
apiVersion: outboxrelay.dev/v1alpha1
kind: OutboxRelay
metadata:
  name: orders
spec:
  database:
    # Both tables are in this URL's database. docs/mysql.md has the rights that a trigger needs.
    urlSecretRef: { name: orders-mysql, key: uri }
    table: outbox_relay_orders
  capture:
    table: outbox
    eventId: "{id}"
    aggregateId: "{order_id}"
    eventType: "{type}"
    payload: payload
    occurredAt: created_at
    # The rows that the poller has not sent go first.
    backfill:
      where: [{ column: processed_at, isNull: true }]
      orderBy: [id]
  sinks:
    - name: events
      kafka:
        brokers: [kafka-bootstrap.kafka:9092]
  routing:
    legacy:
      topic: orders
      format: Payload
