"""A pass over a SpeculativeInference: observe, check, plan, apply, report."""

from specinference.api.inference_status import InferenceStatus
from specinference.api.kinds import Kind
from specinference.api.names import VARIANT_LABEL, variant_name
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.controller.common.context import Context
from specinference.controller.common.result import Result
from specinference.controller.common.revision import Build
from specinference.controller.common.variants import Observed, observe
from specinference.controller.inference.device_loans import BORROWED_BY_ANNOTATION, shown_benchmark
from specinference.controller.inference.phases import progress_of
from specinference.controller.inference.plan import Plan, make_plan
from specinference.controller.inference.status import NO_CACHE, Report, front_sentence
from specinference.controller.inference.validation import vet
from specinference.controller.routing import decision as traffic
from specinference.manifests import inference as manifests
from specinference.manifests.parts import annotated
from specinference.manifests.placement import claim_templates


async def reconcile(inference: SpeculativeInference, context: Context) -> Result[InferenceStatus]:
    front = await _current_front(inference, context)
    observed = await observe(inference.name, context)
    clearance = await vet(inference, observed, context)
    plan = make_plan(inference, observed, clearance, front, context.view)

    # Traffic moves first, so that no request reaches a pod that is about to go.
    await _point_front(inference, plan, front, context)
    if not traffic.is_paused(inference):
        for template in claim_templates(inference) if clearance.passed else ():
            await context.apply(template)
        await _apply_variants(inference, plan, observed, context)

    observed = await observe(inference.name, context, observed)
    progress = {
        variant: await progress_of(observed[variant], plan.standings[variant].replicas, context)
        for variant in Variant
    }
    benchmark = shown_benchmark(inference, plan.hashes, context.view)
    report = Report(inference, clearance, plan, observed, progress, benchmark)
    context.notices += report.notices()
    return report.outcome()


async def _current_front(inference: SpeculativeInference, context: Context) -> Variant | None:
    """Looks at all three Services, so that a name in use is found before any device is requested."""
    for variant in Variant:
        await context.child(Kind.SERVICE, variant_name(inference.name, variant))
    service = await context.child(Kind.SERVICE, inference.name)
    selected = service and service["spec"].get("selector", {}).get(VARIANT_LABEL)
    return next((variant for variant in Variant if variant == selected), None)


async def _point_front(
    inference: SpeculativeInference, plan: Plan, current: Variant | None, context: Context
) -> None:
    if traffic.is_paused(inference) and traffic.override_of(inference) is None:
        return
    choice = plan.rollout.front
    await context.apply(manifests.front_service(inference, choice.variant))
    if current not in (None, choice.variant):
        (context.warn if choice.is_warning else context.announce)("TrafficSwitched", front_sentence(choice))


async def _apply_variants(
    inference: SpeculativeInference, plan: Plan, observed: dict[Variant, Observed], context: Context
) -> None:
    await context.apply(manifests.settings(inference))
    for variant in Variant:
        await context.apply(manifests.variant_service(inference, variant))
        await _apply_deployment(inference, variant, plan, observed[variant], context)
    if plan.rollout.update and inference.spec.compiles_at_every_start:
        context.warn("NoCache", NO_CACHE)


async def _apply_deployment(
    inference: SpeculativeInference, variant: Variant, plan: Plan, observed: Observed, context: Context
) -> None:
    is_updated = variant in plan.rollout.update
    build = observed.build
    if is_updated:
        build = Build.new(inference, variant, plan.targets[variant], context.settings.image)
    if build is None:  # no spec has passed preflight yet
        return
    annotations = build.annotations
    if plan.borrowed_by and variant is Variant.SPECULATIVE:
        annotations = annotations | {BORROWED_BY_ANNOTATION: plan.borrowed_by}
    deployment = manifests.deployment(inference, variant, build.template, plan.standings[variant].replicas)
    await context.apply(annotated(deployment, annotations))
    if is_updated and observed.deployment:
        context.announce("Updating", f"The {variant} variant restarts with new settings.")
