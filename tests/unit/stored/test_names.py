"""Code that was written against a release still runs. A line of names.txt is a name and its parameters."""

import inspect
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

SAMPLES = sorted(Path(__file__).parent.glob("*/names.txt"))


def still_takes(thing, parameters):
    positional, _, keywords = (part.split() for part in parameters.partition("*"))
    now = inspect.signature(thing).parameters
    now = {name: parameter for name, parameter in now.items() if name not in ("self", "cls")}
    added = (parameter for name, parameter in now.items() if name not in positional + keywords)
    return (
        list(now)[: len(positional)] == positional
        and set(keywords) <= set(now)
        and all(each.default is not each.empty or each.kind.name.startswith("VAR_") for each in added)
    )


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.parent.name)
def test_every_public_name_is_where_it_was_and_takes_what_it_took(sample):
    broken = []
    for name, _, parameters in (line.partition(" ") for line in sample.read_text().splitlines()):
        thing = resolve_name(name)
        if parameters and not still_takes(thing, parameters):
            broken.append(name)
    assert not broken


def test_a_former_name_is_the_same_module():
    former = import_module("specinference.bench.report.charts")
    assert former is import_module("specinference.bench.output.report.charts")
    assert former.__spec__.name == "specinference.bench.output.report.charts"
