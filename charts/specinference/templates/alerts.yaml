{{- /* The rules are a plain file, so that promtool and a Prometheus without its operator can read them too. */ -}}
{{- if .Values.monitoring.alerts.enabled }}
{{- $threshold := printf "< %v" .Values.monitoring.alerts.minTokensPerStep }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "specinference.metadata" (dict "root" . "labels" .Values.monitoring.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "< 1.5" $threshold | nindent 2 }}
{{- end }}
