import pytest
from pydantic import create_model

from specinference.api.crds import crds
from specinference.api.schema import structural_schema


@pytest.mark.parametrize("annotation", [tuple[int, int], set[str], float | bool])
def test_what_a_crd_cannot_hold_is_refused_and_not_dropped(annotation):
    with pytest.raises(TypeError, match="a CRD cannot hold"):
        structural_schema(create_model("Odd", field=(annotation, ...)))


def undescribed(schema, path):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        if "description" not in field:
            yield f"{path}.{name}"
        yield from undescribed(field, f"{path}.{name}")


@pytest.mark.parametrize("crd", crds(), ids=lambda crd: crd["spec"]["names"]["kind"])
def test_every_field_of_a_spec_is_described(crd):
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    assert list(undescribed(spec, "spec")) == []
