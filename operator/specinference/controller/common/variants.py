"""What exists of a variant: its Deployment and its pods."""

from dataclasses import dataclass

from specinference.api.base import Manifest
from specinference.api.kinds import Kind
from specinference.api.names import PROFILE_LABEL, variant_name
from specinference.api.profiles import Profile, Variant
from specinference.controller.common import pods
from specinference.controller.common.context import Context
from specinference.controller.common.revision import Build
from specinference.manifests.model_pod import selector


@dataclass(frozen=True)
class Observed:
    deployment: Manifest | None
    build: Build | None
    pods: list[Manifest]
    """Without those that are being deleted."""

    @property
    def ready_pods(self) -> int:
        return sum(map(pods.is_ready, self.pods))

    @property
    def profiles(self) -> list[Profile]:
        """What its pods run. In a rollout that is not yet what the Deployment says."""
        labels = {pod["metadata"]["labels"].get(PROFILE_LABEL) for pod in self.pods}
        return [profile for profile in Profile if profile in labels]

    @property
    def is_seen(self) -> bool:
        """Whether Kubernetes has acted on the Deployment's latest spec."""
        if self.deployment is None:
            return False
        return self.count("observedGeneration") >= int(self.deployment["metadata"]["generation"])

    @property
    def is_rolled_out(self) -> bool:
        """Whether no pod of an earlier template is left."""
        return self.is_seen and self.count("updatedReplicas") == self.count("replicas")

    @property
    def is_proven(self) -> bool:
        """Whether a pod of the current template is ready. Both counts come from one status, so they agree."""
        return self.is_rolled_out and self.count("readyReplicas") > 0 and self.ready_pods > 0

    def count(self, field: str) -> int:
        return int((self.deployment or {}).get("status", {}).get(field, 0))


async def observe(
    inference: str, context: Context, earlier: dict[Variant, Observed] | None = None
) -> dict[Variant, Observed]:
    observed = {}
    for variant in Variant:
        deployment = await context.child(Kind.DEPLOYMENT, variant_name(inference, variant))
        own_pods = context.view.labelled(Kind.POD, selector(inference, variant))
        staying = [pod for pod in own_pods if not pods.is_leaving(pod)]
        known = earlier[variant].build if earlier else None
        observed[variant] = Observed(deployment, Build.of(deployment, known) if deployment else None, staying)
    return observed
