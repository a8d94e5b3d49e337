"""Decides whether the spec may reach the pods. Until it may, they stay as they are, and all else goes on."""

from http import HTTPStatus

from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.cluster.client import ApiError
from specinference.controller.common.context import Context
from specinference.controller.common.result import stalled
from specinference.controller.common.revision import Build, Revision
from specinference.controller.common.variants import Observed
from specinference.controller.inference import preflight
from specinference.controller.inference.preflight import Clearance
from specinference.manifests.inference import deployment
from specinference.manifests.placement import claim_templates


async def vet(
    inference: SpeculativeInference, observed: dict[Variant, Observed], context: Context
) -> Clearance:
    builds = (seen.build for seen in observed.values() if seen.build)
    commits = {model: commit for build in builds for model, commit in build.revision.commits.items()}
    account = f"{inference.metadata.namespace}/{inference.spec.pod.service_account_name or 'default'}"
    if account == context.settings.service_account:
        return _refused(
            "spec.pod.serviceAccountName: this is the operator's own ServiceAccount. Name another."
        )

    clearance = await preflight.clear(inference, commits, context)
    if not clearance.passed:
        return clearance
    # The speculative variant has all that the baseline has, so it stands for both.
    wanted, seen = clearance.revisions[Variant.SPECULATIVE], observed[Variant.SPECULATIVE]
    if seen.build and seen.build.revision.runs_like(wanted):
        return clearance
    refusal = await _claim_refusal(inference, context)
    if refusal is None and seen.deployment:
        refusal = await _deployment_refusal(inference, wanted, context)
    return _refused(refusal) if refusal else clearance


async def _claim_refusal(inference: SpeculativeInference, context: Context) -> str | None:
    try:
        for template in claim_templates(inference):
            await context.client.apply(template, dry_run=True)
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return "spec.hardware.allocation: DRA needs Kubernetes 1.34 or later. Use DevicePlugin."
    return None


async def _deployment_refusal(
    inference: SpeculativeInference, wanted: Revision, context: Context
) -> str | None:
    """Asked beforehand, so that traffic does not move for a restart that will never come."""
    template = Build.new(inference, Variant.SPECULATIVE, wanted, context.settings.image).template
    try:
        await context.client.apply(deployment(inference, Variant.SPECULATIVE, template), dry_run=True)
    except ApiError as error:
        if not error.is_invalid:
            raise
        return f"The API server would refuse the new pods: {error}"
    return None


def _refused(message: str) -> Clearance:
    return Clearance(stalled("InvalidSpec", message), passed=False)
