{{- with .Values.monitoring.grafanaDashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "specinference.metadata" (dict "root" $ "suffix" "grafana" "labels" .labels) | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  specinference.json: |
    {{- $.Files.Get "files/dashboards/grafana.json" | nindent 4 }}
{{- end }}
{{- end }}
{{- if .Values.monitoring.cloudWatchDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "specinference.metadata" (dict "root" . "suffix" "cloudwatch") | nindent 2 }}
data:
  dashboard.json: |
    {{- .Files.Get "files/dashboards/cloudwatch.json" | nindent 4 }}
{{- end }}
