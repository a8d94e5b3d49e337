"""Golden manifests. A change here changes what new pods run: update with `pytest --snapshot-update`."""

import json

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from typer.testing import CliRunner

from specinference.cli.app import app
from tests.harness.bad_resources import NATIVE, PLUGIN
from tests.harness.specs import inference, trainium_inference

SECRET = {"name": "keys", "key": "value"}
CACHE = {"claimName": "cache"}
DRA = {"allocation": "DRA"}


def eagle(method):
    return {"method": method, "draftModel": "acme/eagle-head", "numSpeculativeTokens": 3}


GOLDEN = {
    "fork": trainium_inference(),
    "fork-dra": trainium_inference(
        hardware=DRA | {"logicalNeuronCore": 2}, cache=CACHE, speculation=eagle("Eagle")
    ),
    "plugin": trainium_inference(engine=PLUGIN, speculation=eagle("Eagle"), cache=CACHE),
    "plugin-dra": trainium_inference(engine=PLUGIN, speculation=eagle("Eagle3"), hardware=DRA),
    "native": trainium_inference(engine=NATIVE, speculation=eagle("Eagle3"), cache=CACHE),
    "native-dra": trainium_inference(engine=NATIVE, speculation=eagle("Eagle3"), hardware=DRA),
    "upstream": inference(
        model="pvc://models/target",
        speculation={"method": "Ngram", "draftModel": None},
        engine={"apiKeySecretRef": SECRET, "resources": {"limits": {"nvidia.com/gpu": 1}}},
        hub={"tokenSecretRef": SECRET},
    ),
}


class Yaml(SingleFileSnapshotExtension):
    file_extension = "yaml"
    _write_mode = WriteMode.TEXT


def rendered(resource):
    result = CliRunner().invoke(
        app, ["render", "-", "--image=specinference:golden"], input=json.dumps(resource)
    )
    assert result.exit_code == 0, result.exception
    return result.stdout


@pytest.mark.parametrize("case", GOLDEN)
def test_children(case, snapshot):
    assert rendered(GOLDEN[case]) == snapshot.use_extension(Yaml)
