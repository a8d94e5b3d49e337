"""The converge step of a SpeculativeInference validates, plans, applies and reports. It moves no traffic."""

from functools import partial

from specinference.api.inference_status import InferenceStatus
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.controller.common.context import Context
from specinference.controller.common.reconciler import Controller
from specinference.controller.common.result import Health, Result, health_after
from specinference.controller.common.variants import read_variants
from specinference.controller.inference import children
from specinference.controller.inference.benchmarks import shown_benchmark
from specinference.controller.inference.device_loans import borrower
from specinference.controller.inference.pair import Pair
from specinference.controller.inference.phases import progress_of
from specinference.controller.inference.plan import Plan, make_plan
from specinference.controller.inference.preflight import Validation
from specinference.controller.inference.status import Report
from specinference.controller.inference.validation import validate
from specinference.controller.routing.router import Router
from specinference.controller.runtime.clock import precise_timestamp


def controller(router: Router) -> Controller[SpeculativeInference]:
    return Controller(
        SpeculativeInference, partial(_reconcile, router), partial(_reconcile_invalid, router), workers=24
    )


async def _reconcile(
    router: Router, inference: SpeculativeInference, context: Context
) -> Result[InferenceStatus]:
    pair = Pair.of(context.live, inference)
    await _converge_services(pair, router, context)
    validation = await validate(inference, context)
    plan = await _converge_pods(pair, validation, router, context)
    return await _report(pair, validation, plan, router, context)


async def _reconcile_invalid(router: Router, problem: Health, context: Context) -> Result[InferenceStatus]:
    pair, validation = Pair.of(context.live, None), Validation(problem, passed=False)
    await _converge_services(pair, router, context)
    plan = await _converge_pods(pair, validation, router, context)
    return await _report(pair, validation, plan, router, context)


async def _converge_services(pair: Pair, router: Router, context: Context) -> None:
    """Heals the Services. This comes first, since preflight may have to wait for a webhook or a kubelet."""
    if not pair.controls.is_paused:
        situation = router.situation(context.live, read_variants(pair.name, context.view), context.view)
        await children.apply_services(pair, situation, context)


async def _converge_pods(pair: Pair, validation: Validation, router: Router, context: Context) -> Plan:
    view = context.view
    may_write = not pair.controls.is_paused and await children.look_for_deployments(pair, context)
    if may_write and validation.passed:
        await children.apply_claim_templates(pair, context)

    states = read_variants(pair.name, view)
    situation = router.situation(context.live, states, view)
    borrowed_by = borrower(pair.name, situation, view)
    plan = make_plan(pair, validation, states, situation, borrowed_by, precise_timestamp())
    if may_write:
        await children.apply_deployments(pair, plan, states, context)
    return plan


async def _report(
    pair: Pair, validation: Validation, plan: Plan, router: Router, context: Context
) -> Result[InferenceStatus]:
    """Reports what is so now, which is not what was planned if a write has failed."""
    view = context.view
    await router.catch_up(view.key)
    states = read_variants(pair.name, view)
    situation = router.situation(context.live, states, view)
    report = Report(
        pair,
        validation,
        plan,
        states,
        situation,
        progress={each: await progress_of(states[each], plan.replicas[each], context) for each in Variant},
        benchmark=shown_benchmark(pair, plan.hashes, view),
        write_failure=health_after(context.errors),
        switch_failure=router.failure(view.key),
    )
    for event in report.events():
        context.recorder.record(context.live, event)
    return report.result()
