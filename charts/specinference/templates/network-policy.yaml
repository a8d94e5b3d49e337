{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "specinference.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "specinference.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 8081, protocol: TCP}
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        {{- range .Values.networkPolicy.apiServerPorts }}
        - {port: {{ int64 . }}, protocol: TCP}
        {{- end }}
    # traffic.guard reads the sidecars of model pods.
    - ports:
        - {port: 9464, protocol: TCP}
      to:
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - {key: specinference.io/variant, operator: Exists}
{{- end }}
