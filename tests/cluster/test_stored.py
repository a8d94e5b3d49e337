"""Today's operator takes over what an earlier release left in a cluster, and repeats none of its work."""

from tests.harness.tenant import BENCHMARK, INFERENCE, TUNING, condition
from tests.unit.stored.test_resources import known_part, stored, stored_objects


def test_what_release_0_1_0_stored_gives_the_same_statuses_with_no_new_measurement_and_no_restart(
    tenant, operator, script
):
    jobs = []
    script(**dict.fromkeys(("benchmark", "replay"), jobs.append))
    operator.stop()
    restored = tenant.apply(*({**each, "status": None} for each in stored_objects()))
    operator.start()

    for kind, fields in {
        BENCHMARK: ("phase", "verdict", "speedup", "scenarios", "result"),
        TUNING: ("phase", "predictions", "trials", "recommendation"),
        INFERENCE: ("sharedHash", "speculationHash", "serving", "verdict", "speedup"),
    }.items():
        sample = stored(kind)
        then = {field: sample["status"][field] for field in fields}
        tenant.wait(
            sample["metadata"]["name"], kind, where=lambda now, then=then: known_part(now, then) == then
        )

    def templates(objects):
        return [each["spec"]["template"] for each in objects if each["kind"] == "Deployment"]

    assert templates(tenant.list("Deployment")) == templates(restored)
    assert (
        condition(tenant.wait(stored(INFERENCE)["metadata"]["name"]), "PreflightPassed")["status"] == "True"
    )
    assert (jobs, tenant.list("Job", "specinference.io/role!=preflight")) == ([], [])
