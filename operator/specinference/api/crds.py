"""The CustomResourceDefinitions, generated from the models."""

from typing import Any

from specinference.api.base import Manifest
from specinference.api.names import MANAGER
from specinference.api.resources import (
    Resource,
    SpeculativeBenchmark,
    SpeculativeInference,
    SpeculativeTuning,
)
from specinference.api.schema import structural_schema


def _column(name: str, path: str, type: str = "string", *, wide: bool = False) -> Manifest:
    return {"name": name, "type": type, "jsonPath": path, "priority": int(wide)}


def _ready(field: str) -> str:
    return f'.status.conditions[?(@.type=="Ready")].{field}'


_INFERENCE = _column("Inference", ".spec.inferenceRef.name")
_PHASE = _column("Phase", ".status.phase")
_VERDICT = _column("Verdict", ".status.verdict"), _column("Speedup", ".status.speedup.value", "number")
_IN_FORCE = (
    _column("In force", ".status.inForce.verdict", wide=True),
    _column("Measured", ".status.inForce.completionTime", "date", wide=True),
)
_SCALE = {
    "specReplicasPath": ".spec.replicas.serving",
    "statusReplicasPath": ".status.replicas",
    "labelSelectorPath": ".status.selector",
}
_CLOSING_COLUMNS = (
    _column("Reason", _ready("reason")),
    _column("Message", _ready("message"), wide=True),
    _column("Age", ".metadata.creationTimestamp", "date"),
)


def crds() -> list[Manifest]:
    return [
        _crd(
            SpeculativeInference,
            "specinf",
            _column("Ready", _ready("status")),
            _column("Baseline", ".status.baseline.phase"),
            _column("Speculative", ".status.speculative.phase"),
            _column("Serving", ".status.serving"),
            *_VERDICT,
            _column("Capacity", ".status.capacityRatio.value", "number", wide=True),
            _column("Fidelity", ".status.fidelity.verdict", wide=True),
            _column("Model", ".spec.model", wide=True),
            _column("Draft", ".spec.speculation.draftModel", wide=True),
            _column("Window", ".spec.speculation.numSpeculativeTokens", "integer", wide=True),
            *_IN_FORCE,
        ),
        _crd(
            SpeculativeBenchmark,
            "specbench",
            _INFERENCE,
            _PHASE,
            *_VERDICT,
            _column("Capacity", ".status.capacity.ratio.value", "number"),
            _column("Fidelity", ".status.fidelity.verdict"),
            _column("Progress", ".status.progress"),
            *_IN_FORCE,
        ),
        _crd(
            SpeculativeTuning,
            "spectune",
            _INFERENCE,
            _PHASE,
            _column("Draft", ".status.recommendation.draftModel"),
            _column("Window", ".status.recommendation.numSpeculativeTokens", "integer"),
            _column("Verdict", ".status.recommendation.verdict"),
            _column("Speedup", ".status.recommendation.speedup.value", "number"),
        ),
    ]


def _crd(resource: type[Resource[Any, Any]], short_name: str, *columns: Manifest) -> Manifest:
    kind = resource.KIND
    names = {
        "kind": kind.kind,
        "listKind": f"{kind.kind}List",
        "plural": kind.plural,
        "singular": kind.kind.lower(),
        "shortNames": [short_name],
        "categories": [MANAGER],
    }
    version = {
        "name": kind.version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}} | ({"scale": _SCALE} if resource is SpeculativeInference else {}),
        "additionalPrinterColumns": [*columns, *_CLOSING_COLUMNS],
        "schema": {"openAPIV3Schema": _schema(resource)},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {"group": kind.group, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def _schema(resource: type[Resource[Any, Any]]) -> Manifest:
    schema = structural_schema(resource)
    schema["required"] = ["spec"]
    schema["properties"]["metadata"] = {"type": "object"}
    # kstatus takes an object without a status for healthy, so a new one gets a status that is out of date.
    schema["properties"]["status"]["default"] = {"observedGeneration": -1}
    return schema
