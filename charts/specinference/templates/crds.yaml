{{- /*
Helm never upgrades what is in crds/, so these are templates. Deleting a CRD deletes every model of its kind:
the annotations keep Helm, ArgoCD and Flux from doing that.
*/ -}}
{{- if .Values.crds.install }}
{{- $keep := dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "kustomize.toolkit.fluxcd.io/prune" "disabled"
}}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := merge $crd.metadata (dict "annotations" $keep "labels" (include "specinference.labels" $ | fromYaml)) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
