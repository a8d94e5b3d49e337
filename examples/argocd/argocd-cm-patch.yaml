# Installs health.lua for the three kinds, and leaves ArgoCD's other settings as they are:
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file examples/argocd/argocd-cm-patch.yaml
data:
  resource.customizations.health.specinference.io_SpeculativeInference: &health |
    -- ArgoCD's health check for all three kinds. It needs none of the libraries that ArgoCD withholds.
    local status = obj.status or {}

    if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the operator to see this spec" }
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready = conditions.Ready or {}
    local stalled = conditions.Stalled or {}

    if stalled.status == "True" then
      return { status = "Degraded", message = stalled.message }
    end
    if status.paused then
      return { status = "Suspended", message = "Paused by the annotation specinference.io/paused" }
    end
    if ready.reason == "ScaledToZero" then
      return { status = "Suspended", message = ready.message }
    end
    -- A finished benchmark or tuning is Ready whatever its verdict: "Slower" is an answer, not a fault.
    if ready.status == "True" then
      return { status = "Healthy", message = ready.message }
    end
    return { status = "Progressing", message = ready.message }
  resource.customizations.health.specinference.io_SpeculativeBenchmark: *health
  resource.customizations.health.specinference.io_SpeculativeTuning: *health
