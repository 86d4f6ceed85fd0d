# Relays a table that was made for Debezium's outbox router, and leaves it as it is. Its writers may delete each row
# in the transaction that inserts it. `outbox-relay init` prints such a manifest for your own table or connector.
apiVersion: outboxrelay.dev/v1alpha1
kind: OutboxRelay
metadata:
  name: orders
spec:
  database:
    urlSecretRef: { name: orders-db-app, key: uri }
    # The relay's own table goes here, out of an ORM's sight.
    schema: outbox_relay
  capture:
    table: outbox
    eventId: "{id}"
    aggregateId: "{aggregatetype}:{aggregateid}"
    eventType: "{type}"
    payload: payload
    topic: "outbox.event.{aggregatetype}"
    key: "{aggregateid}"
    headers: { id: "{id}" }
    # The rows that are there already have been sent.
    backfill: { none: true }
  sinks:
    - name: events
      kafka:
        brokers: [kafka-bootstrap.kafka:9092]
  routing:
    legacy:
      topic: "{topic}"
      key: "{key}"
      format: Payload
