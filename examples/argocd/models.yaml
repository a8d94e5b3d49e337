# A pair and its benchmark. Point the source at the folder that holds your own.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: models
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "1"
    # The API server fills in many defaults. Only its own diff knows that they are no drift.
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/specinference.git
    targetRevision: main
    path: examples
    directory:
      include: "{specinference.yaml,benchmark.yaml}"
  destination:
    server: https://kubernetes.default.svc
    namespace: models
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true, SkipDryRunOnMissingResource=true]
    # The first attempts may come before the other Application has installed the CRDs.
    retry:
      limit: 10
      backoff: {duration: 15s, factor: 2, maxDuration: 5m}
