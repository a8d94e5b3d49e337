groups:
  - name: specinference
    rules:
      # A first compile takes hours and is no fault, so only an engine that has been up can be down.
      - alert: SpecInferenceEngineDown
        expr: specinference_engine_up == 0 and max_over_time(specinference_engine_up[1d]) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.variant }} engine of {{ $labels.namespace }}/{{ $labels.inference }} has stopped answering.
          runbook: docs/monitoring.md#specinferenceenginedown

      # A pod that has vanished exports nothing, so this asks the operator who should be serving.
      # A pair that was scaled to zero counts as ready. While both variants serve, one engine is enough.
      - alert: SpecInferenceFrontServiceDown
        expr: |
          max by (namespace, inference, variant) (
            label_replace(specinference_serving == 1, "namespace", "$1", "resource_namespace", "(.+)")
            and on (resource_namespace, inference)
            label_replace(
              specinference_resource_ready{kind="SpeculativeInference"} == 0, "inference", "$1", "name", "(.+)"
            )
          )
          and on (namespace, inference) max_over_time(specinference_engine_up[1d]) == 1
          unless on (namespace, inference) (
            specinference_engine_up == 1
            and on (namespace, inference, variant)
            label_replace(specinference_serving == 1, "namespace", "$1", "resource_namespace", "(.+)")
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No engine is behind the Service {{ $labels.namespace }}/{{ $labels.inference }}.
          runbook: docs/monitoring.md#specinferencefrontservicedown

      - alert: SpecInferenceSpeculationNotPaying
        expr: |
          sum by (namespace, inference) (increase(specinference_decode_tokens_total{variant="speculative"}[30m]))
          / (
            sum by (namespace, inference) (increase(specinference_decode_steps_total{variant="speculative"}[30m]))
            > 1000
          ) < 1.5
          and on (namespace, inference)
          label_replace(
            specinference_serving{variant="speculative"} == 1, "namespace", "$1", "resource_namespace", "(.+)"
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.namespace }}/{{ $labels.inference }} serves only {{ $value | printf "%.2f" }} tokens per step.'
          runbook: docs/monitoring.md#specinferencespeculationnotpaying

      # Nothing is down: the baseline serves, until someone measures on today's prompts.
      - alert: SpecInferenceVerdictWithdrawn
        expr: |
          max by (namespace, inference) (
            label_replace(specinference_verdict_withdrawn, "namespace", "$1", "resource_namespace", "(.+)")
          ) == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Speculation has stopped paying on {{ $labels.namespace }}/{{ $labels.inference }}, and its verdict is withdrawn.
          runbook: docs/monitoring.md#specinferenceverdictwithdrawn

      - alert: SpecInferenceResourceStalled
        expr: |
          max by (kind, namespace, name) (
            label_replace(specinference_resource_stalled, "namespace", "$1", "resource_namespace", "(.+)")
          ) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} cannot go on without a change.
          runbook: docs/monitoring.md#specinferenceresourcestalled

      # Hung, gone, or failing at everything. A standby's heartbeat says nothing of the leader's work.
      - alert: SpecInferenceOperatorNotReconciling
        expr: |
          time() - min(specinference_last_heartbeat_timestamp_seconds unless specinference_leader == 0) > 300
          or absent(specinference_last_heartbeat_timestamp_seconds)
          or (
            sum(increase(specinference_reconciles_total{result="error"}[15m])) > 0
            unless sum(increase(specinference_reconciles_total{result="ok"}[15m])) > 0
          )
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The operator is not reconciling. Models keep serving, but nothing fails over.
          runbook: docs/monitoring.md#specinferenceoperatornotreconciling

      # Each release has a Lease of its own. One with no replica at all is left to the alert above.
      - alert: SpecInferenceNoLeader
        expr: max by (namespace, job) (specinference_leader) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No replica of the operator in {{ $labels.namespace }} leads. Models keep serving, but nothing fails over.
          runbook: docs/monitoring.md#specinferencenoleader

      # Successes do not count against it: they may all be those of other pairs.
      - alert: SpecInferenceRoutingFailing
        expr: sum by (namespace, job) (increase(specinference_routes_total{result="error"}[5m])) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The operator in {{ $labels.namespace }} keeps failing to route. A front Service may not fail over.
          runbook: docs/monitoring.md#specinferenceroutingfailing
