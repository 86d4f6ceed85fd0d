# An outbox on MySQL or MariaDB. The Secret's URL says so: mysql://orders:PASSWORD@mysql:3306/orders
# The table outbox_event is created in that URL's database.
apiVersion: outboxrelay.dev/v1alpha1
kind: OutboxRelay
metadata:
  name: orders
spec:
  database:
    urlSecretRef: { name: orders-mysql, key: uri }
  sinks:
    - name: events
      kafka:
        brokers: [kafka-bootstrap.kafka:9092]
  routing:
    legacy:
      # One topic for every event type, so that a consumer sees each order's events in sequence.
      topic: orders
