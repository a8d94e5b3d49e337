"""Tells the story of a pass: the status of a SpeculativeInference, its conditions and its warnings. Pure."""

from dataclasses import dataclass, replace
from functools import cached_property

from specinference.api.benchmark import BenchmarkStatus
from specinference.api.inference_status import (
    COMPARABLE,
    PREFLIGHT_PASSED,
    SERVING,
    InferenceStatus,
    Phase,
    VariantStatus,
)
from specinference.api.names import PAUSED_ANNOTATION, TRAFFIC_OVERRIDE_ANNOTATION, variant_name
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.api.status import Condition
from specinference.controller.common import pods
from specinference.controller.common.context import Notice
from specinference.controller.common.result import Health, Result, condition, ready, reconciling, stalled
from specinference.controller.common.variants import Observed
from specinference.controller.inference.phases import Progress
from specinference.controller.inference.plan import Plan
from specinference.controller.inference.preflight import Clearance
from specinference.controller.routing import decision as traffic
from specinference.controller.routing.decision import Choice
from specinference.controller.runtime.clock import timestamp
from specinference.manifests.inference import endpoint

NO_CACHE = "Without cache.claimName, every start of a pod downloads and compiles the model again."
_DOWN = "FrontServiceDown"


def front_sentence(choice: Choice) -> str:
    return f"The front Service points at the {choice.variant} variant, because {choice.because}."


@dataclass(frozen=True)
class Report:
    inference: SpeculativeInference
    clearance: Clearance
    plan: Plan
    observed: dict[Variant, Observed]
    """As it stands after the pass's own writes."""
    progress: dict[Variant, Progress]
    benchmark: BenchmarkStatus | None

    def outcome(self) -> Result[InferenceStatus]:
        preflight = self.clearance.health
        conditions = [
            condition(PREFLIGHT_PASSED, self.clearance.passed, preflight.reason, preflight.message),
            self._comparable(),
            self._serving,
        ]
        # A scheduler that is missing leaves no trace that a watch could report.
        may_be_ignored = any(progress == Progress(Phase.PENDING) for progress in self.progress.values())
        again_in = self.clearance.again_in or (pods.SCHEDULER_PATIENCE_SECONDS if may_be_ignored else None)
        return Result(self._status(), self._health(), conditions, again_in)

    def notices(self) -> list[Notice]:
        before, now = self.inference.status.condition(SERVING), self._serving
        went_down = now.reason == _DOWN and self.inference.status.holds(SERVING)
        newly_refused = now.reason == "SamplingNotPreserved" and (
            before is None or before.reason != now.reason
        )
        return [Notice(now.reason, now.message, is_warning=True)] if went_down or newly_refused else []

    def _status(self) -> InferenceStatus:
        inference, plan = self.inference, self.plan
        return InferenceStatus(
            shared_hash=plan.hashes.shared if plan.hashes else None,
            speculation_hash=plan.hashes.speculation if plan.hashes else None,
            serving=plan.rollout.front.variant,
            endpoint=endpoint(inference.name, inference.metadata.namespace),
            baseline=self._variant_status(Variant.BASELINE),
            speculative=self._variant_status(Variant.SPECULATIVE),
            models={
                model: commit for target in plan.targets.values() for model, commit in target.commits.items()
            },
            verdict=self.benchmark.verdict if self.benchmark else None,
            speedup=self.benchmark.speedup if self.benchmark else None,
            paused=traffic.is_paused(inference) or None,
            traffic_override=traffic.override_of(inference),
            borrowed_by=plan.borrowed_by,
        )

    def _variant_status(self, variant: Variant) -> VariantStatus:
        progress, before = self.progress[variant], self.inference.status.of(variant)
        return VariantStatus(
            phase=progress.phase,
            since=before.since if before and before.phase is progress.phase else timestamp(),
            reason=progress.reason,
            message=progress.message,
            replicas=self.plan.standings[variant].replicas,
            ready_replicas=self.observed[variant].ready_pods,
            up_to_date=self._is_up_to_date(variant),
            endpoint=endpoint(variant_name(self.inference.name, variant), self.inference.metadata.namespace),
        )

    def _is_up_to_date(self, variant: Variant) -> bool:
        is_held = self.plan.standings[variant].is_outdated and variant not in self.plan.rollout.update
        if is_held or not self.clearance.passed:
            return False
        observed, before = self.observed[variant], self.inference.status.of(variant)
        if variant in self.plan.rollout.update or observed.is_seen:
            return observed.is_rolled_out
        return before is not None and before.up_to_date  # a change of replicas makes nothing out of date

    def _health(self) -> Health:
        health = self._variants_health() if self.clearance.passed else self.clearance.health
        if traffic.is_paused(self.inference):
            message = f"Paused: nothing is applied until the annotation {PAUSED_ANNOTATION} is removed."
            health = Health("Ready" if health.state == "Ready" else "Suspended", "Paused", message)
        return replace(health, message=" ".join([health.message, *self._remarks()]))

    def _variants_health(self) -> Health:
        sentences = " ".join(map(self._sentence, Variant))
        behind = [
            progress
            for progress in self.progress.values()
            if progress.phase not in (Phase.READY, Phase.SCALED_TO_ZERO)
        ]
        if failed := next((progress for progress in behind if progress.phase is Phase.FAILED), None):
            return stalled(failed.reason or "EngineFailed", sentences)
        if behind:
            return reconciling(next((one.reason for one in behind if one.reason), behind[0].phase), sentences)
        # A Deployment counts a ready pod a moment after we see it, and Ready must not run ahead of Serving.
        front = self.plan.rollout.front.variant
        awaits_front = self.plan.standings[front].replicas > 0 and not self._is_up(front)
        if awaits_front or not all(map(self._is_up_to_date, Variant)):
            return reconciling("Updating", sentences)
        if all(progress.phase is Phase.SCALED_TO_ZERO for progress in self.progress.values()):
            return ready("ScaledToZero", "Both variants have no replicas.")
        return ready("Available", sentences)

    def _sentence(self, variant: Variant) -> str:
        progress = self.progress[variant]
        if variant is self.plan.rollout.waiting and progress.phase is Phase.READY:
            return f"The {variant} variant keeps its old settings until its twin is ready with the new ones."
        if variant is Variant.SPECULATIVE and self.plan.borrowed_by:
            return f"The {variant} variant has lent its devices to the tuning {self.plan.borrowed_by}."
        state = {Phase.FAILED: "has failed", Phase.SCALED_TO_ZERO: "has no replicas"}.get(progress.phase)
        sentence = f"The {variant} variant {state or f'is {progress.phase.lower()}'}."
        return f"{sentence} {progress.message}" if progress.message else sentence

    def _remarks(self) -> list[str]:
        """What a reader of the Ready message must not miss."""
        inference, remarks = self.inference, []
        if self._serving.reason in (_DOWN, "Failover", "Override", "SamplingNotPreserved"):
            remarks.append(self._serving.message)
        if TRAFFIC_OVERRIDE_ANNOTATION in inference.metadata.annotations and not traffic.override_of(
            inference
        ):
            remarks.append(
                f"The annotation {TRAFFIC_OVERRIDE_ANNOTATION} is ignored: use baseline or speculative."
            )
        if inference.spec.compiles_at_every_start:
            remarks.append(NO_CACHE)
        if inference.spec.hardware_warning:
            remarks.append(f"{inference.spec.hardware_warning}.")
        return remarks

    @cached_property
    def _serving(self) -> Condition:
        front = self.plan.rollout.front
        if self._is_up(front.variant):
            return condition(SERVING, True, front.reason, front_sentence(front))
        before = self.inference.status.condition(SERVING)
        if self.plan.standings[front.variant].replicas == 0:
            message = f"The front Service is down: the {front.variant} variant has no replicas."
        elif before and (before.status == "True" or before.reason == _DOWN):
            exists = self.observed[front.variant].deployment is not None
            until = (
                f"the {front.variant} variant has restarted" if exists else "the spec can be applied again"
            )
            message = f"The front Service is down until {until}."
        else:
            return condition(SERVING, False, "Starting", front_sentence(front))
        return condition(SERVING, False, _DOWN, f"{message} To avoid that, {self._how_to_stay_up()}.")

    def _is_up(self, variant: Variant) -> bool:
        observed, replicas = self.observed[variant], self.plan.standings[variant].replicas
        if not self.inference.status.holds(SERVING):
            return replicas > 0 and observed.is_proven
        loses_its_only_pod = variant in self.plan.rollout.update and replicas == 1 and not observed.is_seen
        return replicas > 0 and observed.ready_pods > 0 and not loses_its_only_pod

    def _how_to_stay_up(self) -> str:
        front, bar = self.plan.rollout.front.variant, self.plan.bar
        more = f"raise replicas.{front}"
        if bar and front is Variant.BASELINE:
            consent = "set traffic.allowGreedy, so that the speculative variant may stand in"
            return f"{more}, or {'wait for the tuning to end' if self.plan.borrowed_by else consent}"
        return f"{more}, or keep a ready pod of the {front.twin} variant"

    def _comparable(self) -> Condition:
        builds = [seen.build for seen in self.observed.values() if seen.build]
        if len(builds) < len(Variant):
            return condition(COMPARABLE, None, "NotDeployed", "The variants do not both exist yet.")
        is_rolling = any(seen.is_seen and not seen.is_rolled_out for seen in self.observed.values())
        if (
            len({build.revision.shared_hash for build in builds}) > 1
            or is_rolling
            or self.plan.rollout.update
        ):
            return condition(COMPARABLE, False, "SettingsDiffer", "A change has not reached every pod yet.")
        images = sorted(pods.engine_images([pod for seen in self.observed.values() for pod in seen.pods]))
        if len(images) > 1:
            message = f"The tag of engine.image has moved: pods run {' and '.join(images)}. Pin it by digest."
            return condition(COMPARABLE, False, "ImagesDiffer", message)
        return condition(COMPARABLE, True, "SameSettings", "The variants differ in speculation alone.")
