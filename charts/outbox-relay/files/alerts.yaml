# A plain Prometheus rule file. It expects the labels namespace and relay on every relay's target.
groups:
  - name: outbox-relay
    rules:
      # Only the leader reports the backlog. While the lease moves, the last figure stands in, or each move would
      # start an alert's wait afresh.
      - record: relay:outbox_publisher_lag_seconds:max
        expr: >-
          max by (namespace, relay) (outbox_publisher_lag_seconds)
          or (
            max by (namespace, relay) (last_over_time(outbox_publisher_lag_seconds[2m]))
            unless on (namespace, relay) outbox_pending_size
          )

      - alert: OutboxLagCritical
        expr: relay:outbox_publisher_lag_seconds:max > 300
        for: 5m
        labels: {severity: critical, priority: P1}
        annotations:
          summary: The oldest event of {{ $labels.namespace }}/{{ $labels.relay }} has waited {{ $value | humanizeDuration }}.
          runbook_url: "docs/runbooks/outbox-lag.md"

      - alert: OutboxLagHigh
        expr: relay:outbox_publisher_lag_seconds:max > 60
        for: 10m
        labels: {severity: warning, priority: P2}
        annotations:
          summary: The oldest event of {{ $labels.namespace }}/{{ $labels.relay }} has waited {{ $value | humanizeDuration }}.
          runbook_url: "docs/runbooks/outbox-lag.md"

      - alert: OutboxPublishFailing
        expr: >-
          sum by (namespace, relay) (rate(outbox_publisher_published_total{outcome="FAILED"}[5m]))
          / sum by (namespace, relay) (rate(outbox_publisher_published_total[5m]))
          > 0.01
        for: 10m
        labels: {severity: warning, priority: P2}
        annotations:
          summary: Of the events that {{ $labels.namespace }}/{{ $labels.relay }} sends, {{ $value | humanizePercentage }} fail.
          runbook_url: "docs/runbooks/outbox-publish-failed.md"

      - alert: OutboxDeadLetters
        expr: >-
          (
            max by (namespace, relay) (outbox_pending_size{status="DEAD"})
            or max by (namespace, relay) (last_over_time(outbox_pending_size{status="DEAD"}[2m]))
          ) > 0
        labels: {severity: warning, priority: P2}
        annotations:
          summary: DEAD events ({{ $value }}) block their aggregates in {{ $labels.namespace }}/{{ $labels.relay }}.
          runbook_url: "docs/runbooks/outbox-dead-letter.md"

      - alert: OutboxSinkUnavailable
        expr: min by (namespace, relay, sink) (outbox_sink_available) == 0
        for: 5m
        labels: {severity: warning, priority: P2}
        annotations:
          summary: Sink {{ $labels.sink }} of {{ $labels.namespace }}/{{ $labels.relay }} takes no writes, for one topic or for all.
          runbook_url: "docs/runbooks/outbox-sink-unavailable.md"

      # A sink that takes no writes has the alert above. That leaves its reason to the events that have no route.
      - alert: OutboxRelayProblem
        expr: >-
          max by (namespace, relay, reason) (
            outbox_problem{reason!~"CaptureBroken|CaptureGap|EventsVanishing|SinkUnavailable|TableUnusable"}
            or (outbox_problem{reason="SinkUnavailable"} unless on (namespace, relay) outbox_sink_available == 0)
          ) > 0
        for: 5m
        labels: {severity: warning, priority: P2}
        annotations:
          summary: The relay {{ $labels.namespace }}/{{ $labels.relay }} reports {{ $labels.reason }}, and its status has the cause.
          runbook_url: "docs/runbooks/outbox-relay-problem.md"

      - alert: OutboxEventsVanishing
        expr: max by (namespace, relay) (outbox_problem{reason="EventsVanishing"}) > 0
        for: 1m
        labels: {severity: critical, priority: P1}
        annotations:
          summary: Rows of {{ $labels.namespace }}/{{ $labels.relay }} are deleted before they are sent, and their events are lost.
          runbook_url: "docs/runbooks/outbox-events-vanishing.md"

      - alert: OutboxCaptureBroken
        expr: max by (namespace, relay) (outbox_problem{reason="CaptureBroken"}) > 0
        for: 2m
        labels: {severity: critical, priority: P1}
        annotations:
          summary: New rows of the table that {{ $labels.namespace }}/{{ $labels.relay }} captures may not be sent, and its status has the cause.
          runbook_url: "docs/runbooks/outbox-capture-broken.md"

      # Only the leader reports a gap, and the alert is to outlast a change of leader.
      - alert: OutboxCaptureGap
        expr: max by (namespace, relay) (max_over_time(outbox_problem{reason="CaptureGap"}[3m])) > 0
        labels: {severity: warning, priority: P2}
        annotations:
          summary: The capture of {{ $labels.namespace }}/{{ $labels.relay }} has a gap, whose rows may never be sent unless a person sends them.
          runbook_url: "docs/runbooks/outbox-capture-gap.md"

      # These three are critical because the lag alerts are blind while they fire.
      - alert: OutboxTableUnusable
        expr: max by (namespace, relay) (outbox_problem{reason="TableUnusable"}) > 0
        for: 2m
        labels: {severity: critical, priority: P1}
        annotations:
          summary: The table of {{ $labels.namespace }}/{{ $labels.relay }} has changed, and no event leaves it until that is mended.
          runbook_url: "docs/runbooks/outbox-relay-problem.md"

      - alert: OutboxNoLeader
        expr: max by (namespace, relay) (outbox_leader) == 0
        for: 5m
        labels: {severity: critical, priority: P1}
        annotations:
          summary: No process of {{ $labels.namespace }}/{{ $labels.relay }} holds the lease, which is kept in its database.
          runbook_url: "docs/runbooks/outbox-relay-down.md"

      # The operator knows of a resource that has no pod, and Prometheus of a pod that does not answer or cannot count.
      - alert: OutboxMetricsAbsent
        expr: >-
          (
            group by (namespace, relay) (up{relay!=""})
            or group by (namespace, relay) (
              label_replace(
                label_replace(outbox_operator_resource_ready, "namespace", "$1", "resource_namespace", "(.+)"),
                "relay", "$1", "resource_name", "(.+)"
              )
            )
          )
          unless on (namespace, relay) outbox_pending_size
          unless on (namespace, relay) max by (namespace, relay) (outbox_leader) == 0
        for: 10m
        labels: {severity: critical, priority: P1}
        annotations:
          summary: Nothing reports the backlog of {{ $labels.namespace }}/{{ $labels.relay }}, so events may be waiting unseen.
          runbook_url: "docs/runbooks/outbox-relay-down.md"

  - name: outbox-relay-operator
    rules:
      - alert: OutboxOperatorAbsent
        expr: absent(outbox_operator_leader == 1)
        for: 15m
        labels: {severity: warning, priority: P2}
        annotations:
          summary: No operator leads. Relays go on running, but changes to them are not applied.
          runbook_url: "docs/runbooks/outbox-relay-down.md"
