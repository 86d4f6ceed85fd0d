apiVersion: v2
name: outbox-relay
description: The operator that runs relays from a PostgreSQL or MySQL transactional outbox to a broker
type: application
version: 0.1.0
appVersion: 0.1.0
# Native sidecars are on by default from 1.29. The suffix lets in versions such as 1.30.2-gke.1.
kubeVersion: ">=1.29.0-0"
keywords: [outbox, postgresql, mysql, kafka, operator]
