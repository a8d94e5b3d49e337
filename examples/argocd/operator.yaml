# The operator and its CRDs. Set repoURL to your copy of this repository, and the image to the one you pushed.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: specinference
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/specinference.git
    targetRevision: main
    path: charts/specinference
    helm:
      valuesObject:
        image:
          repository: registry.example.com/specinference
  destination:
    server: https://kubernetes.default.svc
    namespace: specinference
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
