"""The children of a SpeculativeInference."""

from specinference.api import names
from specinference.api.base import Manifest
from specinference.api.kinds import Kind
from specinference.api.profiles import Variant
from specinference.api.resources import SpeculativeInference
from specinference.manifests import model_pod, placement
from specinference.manifests.parts import child

_IMAGE_PULL_SECONDS = 600


def children(inference: SpeculativeInference, image: str, front: Variant) -> list[Manifest]:
    """All of them, as they stand once nothing is changing, with the front Service pointing at `front`."""
    return [
        settings(inference),
        *placement.claim_templates(inference),
        *(
            deployment(inference, variant, model_pod.pod_template(inference, variant, image))
            for variant in Variant
        ),
        *(variant_service(inference, variant) for variant in Variant),
        front_service(inference, front),
    ]


def deployment(
    inference: SpeculativeInference, variant: Variant, template: Manifest, replicas: int | None = None
) -> Manifest:
    """The template is passed in, since the one that runs may be older than the spec."""
    selector = model_pod.selector(inference.name, variant)
    deadline = inference.spec.engine.startup_seconds + model_pod.DRAIN_SECONDS + _IMAGE_PULL_SECONDS
    spec = {
        "replicas": inference.spec.replicas.of(variant) if replicas is None else replicas,
        "selector": {"matchLabels": selector},
        # The pair may fill its node, and then a surge pod would wait for ever.
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        "progressDeadlineSeconds": deadline,
        "revisionHistoryLimit": 2,
        "template": template,
    }
    return child(Kind.DEPLOYMENT, names.variant_name(inference.name, variant), inference, selector, spec=spec)


def variant_service(inference: SpeculativeInference, variant: Variant) -> Manifest:
    name, labels = names.variant_name(inference.name, variant), model_pod.selector(inference.name, variant)
    return child(Kind.SERVICE, name, inference, labels, spec=_service_spec(inference, variant))


def front_service(inference: SpeculativeInference, variant: Variant) -> Manifest:
    labels = {names.INFERENCE_LABEL: inference.name}
    return child(Kind.SERVICE, inference.name, inference, labels, spec=_service_spec(inference, variant))


def endpoint(service: str, namespace: str | None) -> str:
    return f"http://{service}.{namespace}.svc:{names.ENGINE_PORT}"


def settings(inference: SpeculativeInference) -> Manifest:
    """The sidecars reread this, so a change of `spec.metrics` restarts nothing."""
    name, labels = model_pod.settings_name(inference.name), {names.INFERENCE_LABEL: inference.name}
    data = {model_pod.SETTINGS_KEY: inference.spec.metrics.model_dump_json(exclude_none=True)}
    return child(Kind.CONFIG_MAP, name, inference, labels, data=data)


def _service_spec(inference: SpeculativeInference, variant: Variant) -> Manifest:
    port = {"name": "http", "port": names.ENGINE_PORT, "targetPort": "http", "protocol": "TCP"}
    return {"selector": model_pod.selector(inference.name, variant), "ports": [port]}
