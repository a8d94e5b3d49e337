apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "specinference.metadata" (dict "root" .) | nindent 2 }}
{{- $name := include "specinference.name" . }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
{{- $role := empty $namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "specinference.labels" $ | nindent 4 }}
rules:
  # A tuning's trials are resources of these two kinds.
  - apiGroups: [specinference.io]
    resources: [speculativeinferences, speculativebenchmarks]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [specinference.io]
    resources: [speculativetunings]
    verbs: [get, list, watch]
  - apiGroups: [specinference.io]
    resources: [speculativeinferences/status, speculativebenchmarks/status, speculativetunings/status]
    verbs: [patch]
  # No delete: Deployments and Services go only with their owner.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch]
  # A benchmark of a user's own Services counts the pods behind them.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  # To warn of one that scales a variant's Deployment, and not the pair.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # A Job reports its result in its log, and an engine the cause of its failure.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "specinference.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
