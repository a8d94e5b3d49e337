"""The spec of a SpeculativeInference."""

import json
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from specinference.api import references
from specinference.api.base import DurationOrZero, KeyRef, Model, NameRef, ObjectName, Rule
from specinference.api.engine import Engine, profile_is
from specinference.api.errors import FieldError
from specinference.api.instances import INSTANCES, Instance
from specinference.api.metrics import Metrics
from specinference.api.pod import PodSettings
from specinference.api.profiles import Method, Profile, Variant, method_refusal, needs_trn2
from specinference.api.references import HubRef, ModelReference

MAX_WINDOW = 32

_DRAFT_REQUIRED = "is required: name a small model with the target's tokenizer, or set method: Ngram"
_DRAFT_UNUSED = "is not used by the method Ngram: remove it"
_NEEDS_BENCHMARK = "is required with variant: Auto: name the SpeculativeBenchmark to follow"
_TRN2_ONLY = "can be set on trn2 only: remove it"


def window_refusal(profile: Profile) -> str:
    return f"must be at least 2 on {profile}, which checks one guess fewer than the window"


class Speculation(Model):
    method: Method = Method.DRAFT_MODEL
    """How tokens are guessed. Not every profile can run every method."""
    draft_model: ModelReference | None = None
    """The draft: org/name[@revision] on the Hugging Face hub, s3://bucket/prefix or pvc://claim/path."""
    num_speculative_tokens: int = Field(default=5, ge=1, le=MAX_WINDOW)
    """The window, K: how many tokens the draft proposes in a step. Compiled in on Neuron."""
    extra_config: dict[str, Any] | None = None
    """Merged over the JSON of --speculative-config: prompt_lookup_max, say, or another name for method."""

    rules = (
        Rule("self.method == 'Ngram' || has(self.draftModel)", _DRAFT_REQUIRED, "draftModel"),
        Rule("self.method != 'Ngram' || !has(self.draftModel)", _DRAFT_UNUSED, "draftModel"),
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.method is Method.NGRAM) != (self.draft_model is None):
            raise FieldError("draftModel", _DRAFT_UNUSED if self.draft_model else _DRAFT_REQUIRED)
        for key, field in {"model": "draftModel", "num_speculative_tokens": "numSpeculativeTokens"}.items():
            if key in (self.extra_config or {}):
                raise FieldError(f"extraConfig.{key}", f"repeats a typed field: use speculation.{field}")
        return self


class Hardware(Model):
    instance_type: str = Field(json_schema_extra={"enum": [*INSTANCES]})
    """The EC2 instance type. Devices, CPU, node selector and scheduler follow from it and the TP size."""
    allocation: Literal["DevicePlugin", "DRA"] = "DevicePlugin"
    """How devices reach the pod. DRA needs Kubernetes 1.34 and AWS's Neuron DRA driver."""
    logical_neuron_core: int | None = Field(default=None, ge=1, le=2)
    """On trn2, the physical cores in one logical core: 2 unless set. 1 needs DRA, or a node set up for it."""

    rules = (
        Rule(
            "!has(self.logicalNeuronCore) || self.instanceType.startsWith('trn2.')",
            _TRN2_ONLY,
            "logicalNeuronCore",
        ),
    )

    @property
    def instance(self) -> Instance:
        instance = INSTANCES[self.instance_type]
        return instance.split() if self.logical_neuron_core == 1 else instance

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.instance_type not in INSTANCES:
            remedy = "For another type, leave out hardware and set engine.resources and pod.nodeSelector"
            raise FieldError("instanceType", f"must be one of {', '.join(INSTANCES)}. {remedy}")
        if self.logical_neuron_core and not INSTANCES[self.instance_type].pairs_cores:
            raise FieldError("logicalNeuronCore", _TRN2_ONLY)
        return self


class Hub(Model):
    token_secret_ref: KeyRef | None = None
    """A Hugging Face token, for gated and private models. Only our own containers see it."""


class Cache(Model):
    claim_name: ObjectName
    """A ReadWriteMany claim (S3 Mountpoint, EFS, FSx) that uid 65532 may write."""


class Replicas(Model):
    baseline: int = Field(default=1, ge=0, le=1000)
    """Pods without speculation."""
    speculative: int = Field(default=1, ge=0, le=1000)
    """Pods with speculation."""

    def of(self, variant: Variant) -> int:
        return self.baseline if variant is Variant.BASELINE else self.speculative


class Traffic(Model):
    variant: Literal["Baseline", "Speculative", "Auto"] = "Baseline"
    """Who is behind the front Service. Auto serves the speculative variant while its verdict is Faster."""
    benchmark_ref: NameRef | None = None
    """The SpeculativeBenchmark that Auto follows, and whose verdict the status shows."""
    allow_greedy: bool = False
    """Consent to serve from a profile that compiles speculation greedy, and so ignores temperature."""

    rules = (Rule("self.variant != 'Auto' || has(self.benchmarkRef)", _NEEDS_BENCHMARK, "benchmarkRef"),)

    @model_validator(mode="after")
    def _auto_has_a_benchmark(self) -> Self:
        if self.variant == "Auto" and self.benchmark_ref is None:
            raise FieldError("benchmarkRef", _NEEDS_BENCHMARK)
        return self


class Rollout(Model):
    soak: DurationOrZero = "1m"
    """How long a canary must survive beside the old pods before any of those is replaced. 0s for none."""


def _too_few_cores(instance_type: str, cores: int) -> str:
    return f"exceeds the {cores} logical cores of {instance_type}: lower it, or choose a larger instance"


def _core_rule(instance_type: str, instance: Instance) -> Rule:
    split = "has(self.hardware.logicalNeuronCore) && self.hardware.logicalNeuronCore == 1"
    return Rule(
        f"!has(self.hardware) || self.hardware.instanceType != {json.dumps(instance_type)} || "
        f"self.engine.tensorParallelSize <= {instance.cores} * ({split} ? 2 : 1)",
        _too_few_cores(instance_type, instance.cores),
        "engine.tensorParallelSize",
    )


def _profile_rules(profile: Profile) -> list[Rule]:
    other_profile = f"!{profile_is(profile, 'self.engine')}"
    rules = [
        Rule(
            f"self.speculation.method != '{method}' || {other_profile}",
            method_refusal(profile, method),
            "speculation.method",
        )
        for method in Method
        if method not in profile.traits.methods
    ]
    if profile.guesses(1) == 0:
        rule = f"self.speculation.numSpeculativeTokens >= 2 || {other_profile}"
        rules.append(Rule(rule, window_refusal(profile), "speculation.numSpeculativeTokens"))
    return rules


class InferenceSpec(Model):
    model: ModelReference
    """The target: org/name[@revision] on the Hugging Face hub, s3://bucket/prefix or pvc://claim/path."""
    served_model_name: str | None = Field(default=None, pattern=r"^[^-\s]\S*$", max_length=253)
    """What clients put in `model`, on both variants. By default the hub ID, else the resource's name."""
    speculation: Speculation
    """All that the speculative variant has and the baseline has not."""
    engine: Engine
    """The vLLM server of both variants."""
    hardware: Hardware | None = None
    """The Neuron instance to run on. Without it, nothing is derived."""
    pod: PodSettings = Field(default_factory=PodSettings)
    """Identity, placement and metadata of the model pods."""
    hub: Hub = Field(default_factory=Hub)
    """Access to the Hugging Face hub."""
    cache: Cache | None = None
    """A volume for weights and compiled models. Without one, every start on Neuron compiles again."""
    preflight_policy: Literal["Enforce", "Skip"] = "Enforce"
    """Enforce checks the models in a Job, and pins their revisions, before any device is requested."""
    replicas: Replicas = Field(default_factory=Replicas)
    """How many pods each variant has. 0 is allowed."""
    traffic: Traffic = Field(default_factory=Traffic)
    """What the front Service points at."""
    # No default in the CRD: during an upgrade, the old operator would take it for an unknown field.
    rollout: Rollout | None = None
    """How a change to both variants is tried out."""
    metrics: Metrics = Field(default_factory=Metrics)
    """Where the sidecars send their figures, besides Prometheus."""

    rules = (
        *(rule for profile in Profile for rule in _profile_rules(profile)),
        *(_core_rule(name, instance) for name, instance in INSTANCES.items()),
    )

    @property
    def profile(self) -> Profile:
        return self.engine.resolved_profile

    @property
    def devices(self) -> int | None:
        """The Neuron devices of one pod."""
        return self.hardware.instance.devices_for(self.engine.tensor_parallel_size) if self.hardware else None

    @property
    def compiles_at_every_start(self) -> bool:
        return self.profile.is_neuron and self.cache is None

    @property
    def hardware_warning(self) -> str | None:
        """Returns a warning if AWS does not support the image on this instance type.

        It is no refusal, since the image may be the user's own build.
        """
        if self.hardware is None or self.hardware.instance_type.startswith("trn2."):
            return None
        if not needs_trn2(self.profile, self.engine.image):
            return None
        remedy = "use trn2, or a NeuronFork or NeuronPlugin image of SDK 2.28 or earlier"
        return f"AWS does not support this engine.image on {self.hardware.instance_type}: {remedy}"

    def served_name(self, resource_name: str) -> str:
        model = references.parse(self.model)
        return self.served_model_name or (model.repo if isinstance(model, HubRef) else resource_name)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.speculation.method not in self.profile.traits.methods:
            raise FieldError("speculation.method", method_refusal(self.profile, self.speculation.method))
        if self.profile.guesses(self.speculation.num_speculative_tokens) < 1:
            raise FieldError("speculation.numSpeculativeTokens", window_refusal(self.profile))
        if self.hardware and self.engine.tensor_parallel_size > self.hardware.instance.cores:
            refusal = _too_few_cores(self.hardware.instance_type, self.hardware.instance.cores)
            raise FieldError("engine.tensorParallelSize", refusal)
        return self

    @model_validator(mode="after")
    def _gets_connected_devices(self) -> Self:
        hardware = self.hardware
        if hardware is None or hardware.allocation != "DRA" or hardware.instance.is_torus:
            return self
        if self.devices not in (1, hardware.instance.devices):
            raise FieldError(
                "hardware.allocation",
                f"DRA cannot keep {self.devices} of the {hardware.instance.devices} devices of "
                f"{hardware.instance_type} connected: use DevicePlugin, or the whole node",
            )
        return self
