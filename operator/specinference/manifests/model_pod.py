"""The pod of a variant: the engine, the sidecar beside it, and the container that fetches the models first.

One function builds both variants, and any change to its output restarts a model. So nothing here may depend
on the operator's version, the time, or the fields `replicas`, `traffic` and `metrics`.
"""

import json
import math
from pathlib import Path

from specinference.api import names
from specinference.api.base import Manifest, digest
from specinference.api.inference import InferenceSpec
from specinference.api.jobs import CompiledModel, FetchPlan
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.api.volumes import ClaimSource
from specinference.engines import launch
from specinference.engines.corrections import KERNEL_CACHE
from specinference.manifests import parts, placement
from specinference.manifests.parts import mount, present

DRAIN_SECONDS = 300
"""How long open streams may take to finish. An idle pod does not wait for it."""
SETTINGS_KEY = "metrics.json"

_SETTINGS_FOLDER = Path("/etc/specinference")
_CACHE_FOLDER = Path("/cache")
_STARTUP_PERIOD_SECONDS = 3


def selector(inference: str, variant: Variant) -> dict[str, str]:
    return {names.INFERENCE_LABEL: inference, names.VARIANT_LABEL: variant.value}


def settings_name(inference: str) -> str:
    return names.child_name(inference, "metrics")


def pod_template(inference: SpeculativeInference, variant: Variant, image: str) -> Manifest:
    """Builds the template of a variant's pods. `image` is ours, for the sidecar and the fetch."""
    spec = inference.spec
    labels = {
        **spec.pod.labels,
        names.MANAGED_BY_LABEL: names.MANAGER,
        names.PROFILE_LABEL: spec.profile.value,
        **selector(inference.name, variant),
    }
    is_lossy = variant is Variant.SPECULATIVE and spec.speculation.lossy_setting
    annotations = {
        "kubectl.kubernetes.io/default-container": names.ENGINE_CONTAINER,
        # Karpenter would otherwise throw away hours of compiling to save a node.
        **({"karpenter.sh/do-not-disrupt": "true"} if spec.hardware else {}),
        **({names.LOSSY_ANNOTATION: "true"} if is_lossy else {}),
        **spec.pod.annotations,
    }
    return {
        "metadata": {"labels": labels, "annotations": annotations},
        "spec": {
            **parts.pod_identity(spec),
            **placement.placement(inference),
            **placement.spread(spec, selector(inference.name, variant)),
            "terminationGracePeriodSeconds": DRAIN_SECONDS,
            # PID 1 loses a SIGTERM that comes before its handler, and would sit out the grace period.
            "shareProcessNamespace": True,
            "initContainers": [_sidecar(inference, variant, image), _fetch(spec, variant, image)],
            "containers": [_engine(inference, variant)],
            "volumes": _volumes(inference, variant),
        },
    }


def _engine(inference: SpeculativeInference, variant: Variant) -> Manifest:
    spec = inference.spec
    own = launch.launch(spec, variant)
    args = [*launch.serving_args(spec.served_name(inference.name)), *own.args]
    startup_checks = math.ceil(spec.engine.startup_seconds / _STARTUP_PERIOD_SECONDS)
    return present(
        name=names.ENGINE_CONTAINER,
        image=spec.engine.image,
        imagePullPolicy=spec.pod.image_pull_policy,
        command=list(launch.COMMAND),
        args=[parts.literal(argument) for argument in args],
        env=parts.env(own.env, {"VLLM_API_KEY": spec.engine.api_key_secret_ref}, spec.engine.env),
        ports=[{"name": "http", "containerPort": names.ENGINE_PORT}],
        resources=placement.engine_resources(spec),
        volumeMounts=[
            mount("models", launch.MODELS_ROOT),
            mount("shm", "/dev/shm"),
            *_compiled_mount(spec),
            *_users_mounts(spec, variant),
        ],
        startupProbe=_health_probe(period=_STARTUP_PERIOD_SECONDS, timeout=10, failures=startup_checks),
        readinessProbe=_health_probe(period=5, timeout=10, failures=3),
        # A restart costs minutes, so a busy engine gets the benefit of the doubt.
        livenessProbe=_health_probe(period=30, timeout=30, failures=6),
        # vLLM cuts its streams on SIGTERM. The sidecar answers this once none is open.
        lifecycle={"preStop": {"httpGet": {"path": "/drain", "port": names.SIDECAR_PORT}}},
        securityContext={"allowPrivilegeEscalation": False},
    )


def _health_probe(*, period: int, timeout: int, failures: int) -> Manifest:
    return {
        "httpGet": {"path": "/health", "port": "http"},
        "periodSeconds": period,
        "timeoutSeconds": timeout,
        "failureThreshold": failures,
    }


def _sidecar(inference: SpeculativeInference, variant: Variant, image: str) -> Manifest:
    """Builds the sidecar. It has no probe: one that is not ready would take its engine out of the Service."""
    spec = inference.spec
    stores_compiled = spec.profile.is_neuron and spec.cache is not None
    args = [
        "sidecar",
        *("--engine-url", f"http://127.0.0.1:{names.ENGINE_PORT}"),
        *("--variant", variant.value),
        *("--port", str(names.SIDECAR_PORT)),
        *("--inference", inference.name),
        *("--profile", spec.profile.value),
        *("--settings", str(_SETTINGS_FOLDER / SETTINGS_KEY)),
        *(("--fetch-plan", _fetch_plan(spec, variant)) if stores_compiled else ()),
    ]
    mounts = [mount("settings", _SETTINGS_FOLDER, read_only=True)]
    if stores_compiled:
        mounts += _compiled_mount(spec) + _cache_mount(spec)
    resources = {"requests": {"cpu": "10m", "memory": "96Mi"}, "limits": {"memory": "256Mi"}}
    container = parts.our_container(
        names.SIDECAR_CONTAINER, args, spec, image, resources=resources, mounts=mounts
    )
    ports = [{"name": "metrics", "containerPort": names.SIDECAR_PORT}]
    namespace = {"name": "POD_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}
    env = [namespace, *(variable for variable in container["env"] if variable["name"] != namespace["name"])]
    return container | {"restartPolicy": "Always", "ports": ports, "env": env}


def _fetch(spec: InferenceSpec, variant: Variant, image: str) -> Manifest:
    claims = parts.claims_in(_models(spec, variant).values())
    return parts.our_container(
        names.FETCH_CONTAINER,
        ["job", "fetch", _fetch_plan(spec, variant)],
        spec,
        image,
        resources={"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "4Gi"}},
        secrets={"HF_TOKEN": spec.hub.token_secret_ref},
        mounts=[
            mount("models", launch.MODELS_ROOT),
            *_compiled_mount(spec),
            *_cache_mount(spec),
            *(mount(parts.claim_volume_name(ref.claim), ref.mount, read_only=True) for ref in claims),
        ],
    )


def _models(spec: InferenceSpec, variant: Variant) -> dict[Path, str]:
    draft = spec.speculation.draft_model if variant is Variant.SPECULATIVE else None
    return {launch.TARGET_FOLDER: spec.model} | ({launch.DRAFT_FOLDER: draft} if draft else {})


def _fetch_plan(spec: InferenceSpec, variant: Variant) -> str:
    compiled = CompiledModel(folder=launch.COMPILED_FOLDER, shape=_compile_shape(spec, variant))
    return FetchPlan(
        models=_models(spec, variant),
        cache=_CACHE_FOLDER if spec.cache else None,
        compiled=compiled if spec.profile.is_neuron else None,
    ).model_dump_json(exclude_none=True)


def _compile_shape(spec: InferenceSpec, variant: Variant) -> dict[str, str]:
    """Returns the settings that shape a compiled model, for its key in the cache.

    No name is among them, so that a tuning's winner is already compiled when its parent adopts it.
    """
    own = launch.launch(spec, variant)
    # A variable may hold a compiler flag, but also a password: the cache gets a digest of them.
    variables = [each for each in parts.env(own.env, {}, spec.engine.env) if each != KERNEL_CACHE]
    return {
        "image": spec.engine.image,
        "instanceFamily": spec.hardware.instance_type.partition(".")[0] if spec.hardware else "",
        "args": json.dumps(own.args),
        "env": digest([variable for variable in variables if "TIMEOUT" not in variable["name"]]),
    }


def _compiled_mount(spec: InferenceSpec) -> list[Manifest]:
    return [mount("compiled", launch.COMPILED_ROOT)] if spec.profile.is_neuron else []


def _cache_mount(spec: InferenceSpec) -> list[Manifest]:
    return [mount(parts.claim_volume_name(spec.cache.claim_name), _CACHE_FOLDER)] if spec.cache else []


def _volumes(inference: SpeculativeInference, variant: Variant) -> list[Manifest]:
    spec = inference.spec
    claims, shared = _our_claims(spec, variant), _shared_claims(spec, variant)
    written = {claim.claim_name: True for claim in shared.values() if not claim.read_only}
    return [
        {"name": "models", "emptyDir": {}},
        {"name": "shm", "emptyDir": placement.shared_memory(spec)},
        {"name": "settings", "configMap": {"name": settings_name(inference.name), "optional": True}},
        parts.SCRATCH_VOLUME,
        *([{"name": "compiled", "emptyDir": {}}] if spec.profile.is_neuron else []),
        *parts.claim_volumes(claims | written),
        *(volume.dump() for volume in spec.pod.volumes if volume.name not in shared),
    ]


def _our_claims(spec: InferenceSpec, variant: Variant) -> dict[str, bool]:
    """Returns the claims of the models and the cache, and whether each is written."""
    read = {ref.claim: False for ref in parts.claims_in(_models(spec, variant).values())}
    return read | ({spec.cache.claim_name: True} if spec.cache else {})


def _shared_claims(spec: InferenceSpec, variant: Variant) -> dict[str, ClaimSource]:
    """Returns the user's volumes of claims that we mount too. A pod that lists a claim twice may hang."""
    ours = _our_claims(spec, variant)
    claims = {volume.name: volume.persistent_volume_claim for volume in spec.pod.volumes}
    return {name: claim for name, claim in claims.items() if claim and claim.claim_name in ours}


def _users_mounts(spec: InferenceSpec, variant: Variant) -> list[Manifest]:
    to_ours = {
        name: present(name=parts.claim_volume_name(claim.claim_name), readOnly=claim.read_only or None)
        for name, claim in _shared_claims(spec, variant).items()
    }
    return [each.dump() | to_ours.get(each.name, {}) for each in spec.engine.volume_mounts]
