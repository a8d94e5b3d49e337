{{- if .Values.monitoring.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "specinference.metadata" (dict "root" . "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "specinference.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.monitoring.podMonitor.interval }}
---
# Not a ServiceMonitor: the Services carry only the engine's port, and a serving pod is behind two of them.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "specinference.metadata" (dict "root" . "suffix" "engines" "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  namespaceSelector:
    {{- with .Values.watchNamespaces }}
    matchNames: {{ toJson . }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchExpressions:
      - {key: specinference.io/variant, operator: Exists}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.monitoring.podMonitor.interval }}
{{- end }}
