"""A workload that kills the speculative engine is named, with the engine's last words."""

from tests.e2e import stand_in
from tests.harness import specs
from tests.harness.tenant import BENCHMARK, condition


def test_a_benchmark_names_the_workload_that_crashes_the_engine(module_tenant, tmp_path):
    tenant, few = module_tenant, {"prompts": "builtin://open", "maxPrompts": 5, "maxTokens": 16}
    forms = {"name": "forms", **few, "extraBody": {"response_format": {"type": "json_object"}}}
    stand_in.add_models(tenant, tmp_path)

    tenant.apply(
        stand_in.pair(settings={"crashes_on": "response_format", "exits": True}),
        specs.benchmark(workloads=[{"name": "chat", **few}, forms], concurrency=[1]),
    )

    message = condition(tenant.wait("bench", BENCHMARK, phase="Complete", verdict="Invalid"))["message"]
    assert "the speculative server crashed on forms at concurrency 1, in two attempts" in message
    assert "AssertionError: a grammar has no place for guesses" in message
