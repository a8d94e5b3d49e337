{{- if gt (include "specinference.replicas" . | int) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "specinference.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: 1
  # A replica that keeps crashing must not block the drain of its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "specinference.selector" . | nindent 6 }}
{{- end }}
