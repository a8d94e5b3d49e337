# A pair with its benchmark and its autoscaler. Point the source at the folder that holds your own.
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
    path: examples/production
    directory:
      exclude: keda.yaml
  destination:
    server: https://kubernetes.default.svc
    namespace: models
  # Git holds the first count, and the autoscaler every later one.
  ignoreDifferences:
    - {group: specinference.io, kind: SpeculativeInference, jsonPointers: [/spec/replicas/serving]}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
      - SkipDryRunOnMissingResource=true
      # Without this, any other change would put Git's count back.
      - RespectIgnoreDifferences=true
    # The first attempts may come before the other Application has installed the CRDs.
    retry:
      limit: 10
      backoff: {duration: 15s, factor: 2, maxDuration: 5m}
