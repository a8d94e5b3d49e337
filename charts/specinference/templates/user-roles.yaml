{{- /* Kubernetes folds view into edit and edit into admin. None of them may write a status, which holds verdicts. */ -}}
{{- if .Values.rbac.aggregate }}
{{- $roles := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
{{- range $role, $verbs := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "specinference.name" $ }}-{{ $role }}
  labels:
    {{- include "specinference.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [specinference.io]
    resources: [speculativeinferences, speculativebenchmarks, speculativetunings]
    verbs: {{ toJson $verbs }}
  - apiGroups: [specinference.io]
    resources: [speculativeinferences/scale]
    verbs: {{ eq $role "view" | ternary (list "get") (list "update" "patch") | toJson }}
{{- end }}
{{- end }}
