"""This module says what the operator watches, how it finds those objects, and what it keeps of them."""

import json
from collections.abc import Iterator

from specinference.api.base import Manifest
from specinference.api.kinds import Kind
from specinference.api.names import GROUP, MANAGED_BY_LABEL, MANAGER, RESULT_KEY
from specinference.controller.runtime.cache import Cache, View
from specinference.controller.runtime.lister import Scope

_WATCHED = {
    **dict.fromkeys((Kind.INFERENCE, Kind.BENCHMARK, Kind.TUNING, Kind.AUTOSCALER), ""),
    **dict.fromkeys(
        (Kind.DEPLOYMENT, Kind.SERVICE, Kind.CONFIG_MAP, Kind.JOB, Kind.POD, Kind.DISRUPTION_BUDGET),
        f"{MANAGED_BY_LABEL}={MANAGER}",
    ),
}
"""Each kind has a label selector. The server does the filtering, so other teams' pods cost us nothing."""

_INFERENCE_REF = "spec.inferenceRef"
_SCALE_TARGET = "spec.scaleTargetRef"
_OUR_ENTRY = [{"manager": MANAGER}]
FOREIGN_FIELDS = "foreignFields"
"""A cached Deployment has this field, which says what others have added to its pods' spec."""


def scopes(namespaces: tuple[str, ...]) -> list[Scope]:
    return [
        Scope(kind, name, selector) for kind, selector in _WATCHED.items() for name in namespaces or (None,)
    ]


def new_cache() -> Cache:
    return Cache(_index, _trim)


def referring_to(inference: str, kind: Kind, view: View) -> list[Manifest]:
    """Returns the benchmarks or the tunings of a SpeculativeInference."""
    return view.where(kind, _INFERENCE_REF, inference)


def autoscalers_on(deployment: str, view: View) -> list[str]:
    found = view.where(Kind.AUTOSCALER, _SCALE_TARGET, f"{Kind.DEPLOYMENT}/{deployment}")
    return [autoscaler["metadata"]["name"] for autoscaler in found]


def _index(manifest: Manifest) -> dict[str, str]:
    if target := manifest.get("spec", {}).get("scaleTargetRef"):
        return {_SCALE_TARGET: f"{target['kind']}/{target['name']}"}
    labels = manifest["metadata"].get("labels", {})
    fields = {name: labels[name] for name in labels if name.startswith(GROUP)}
    reference = manifest.get("spec", {}).get("inferenceRef")
    return fields | {_INFERENCE_REF: reference["name"]} if reference else fields


def _trim(manifest: Manifest) -> Manifest:
    """Drops the bulk that no reconcile reads."""
    kind = Kind.of(manifest)
    if kind is Kind.AUTOSCALER:  # nearly all are other teams'
        metadata = _without(manifest["metadata"], "managedFields", "annotations", "labels")
        spec = {"scaleTargetRef": manifest["spec"]["scaleTargetRef"]}
        return _without(manifest, "status") | {"metadata": metadata, "spec": spec}
    managed_fields = manifest["metadata"].get("managedFields", [])
    kept = manifest | {"metadata": _without(manifest["metadata"], "managedFields")}
    if any(entry["manager"] == MANAGER and "subresource" not in entry for entry in managed_fields):
        kept["metadata"]["managedFields"] = _OUR_ENTRY
    if kind in (Kind.DEPLOYMENT, Kind.JOB):
        kept["spec"] = _without(manifest["spec"], "template")
    if kind is Kind.DEPLOYMENT:
        kept[FOREIGN_FIELDS] = _foreign_fields(managed_fields)
    elif kind is Kind.POD:
        kept["spec"] = _without(manifest["spec"], "containers", "initContainers", "volumes")
    elif kind is Kind.CONFIG_MAP:
        kept["data"] = _without(manifest.get("data", {}), RESULT_KEY)
    return kept


def _without(fields: Manifest, *names: str) -> Manifest:
    return {name: value for name, value in fields.items() if name not in names}


def _foreign_fields(managed_fields: list[Manifest]) -> list[str]:
    """Names what others have added to a pod template. An apply undoes a changed field, but not a new one."""
    owned = [
        (entry["manager"], entry["fieldsV1"].get("f:spec", {}).get("f:template", {}).get("f:spec", {}))
        for entry in managed_fields
    ]
    ours = next((fields for manager, fields in owned if manager == MANAGER), None)
    return [
        f"{path.lstrip('.')} (by {manager})"
        for manager, fields in owned
        if ours and manager != MANAGER
        for path in _paths_beyond(ours, fields)
    ]


def _paths_beyond(ours: Manifest, theirs: Manifest) -> Iterator[str]:
    """Walks two trees in the fieldsV1 format, where `f:` marks a field and `k:` the key of a list's item."""
    for step, below in theirs.items():
        if step == ".":
            continue
        name = step[2:]
        name = f"[{','.join(map(str, json.loads(name).values()))}]" if step.startswith("k:") else f".{name}"
        if step in ours or any(key.startswith("k:") for key in below):
            yield from (name + path for path in _paths_beyond(ours.get(step, {}), below))
        else:
            yield name
