import json

import pytest

from tests.unit.bench.samples import QUICK
from tests.unit.limits.capped import RUN_SECONDS, command


@pytest.fixture
def bench(engine, tmp_path):
    """A whole run, which writes to `tmp_path / "out"`. Gives its result."""

    def run(*options, speculative=None):
        servers = {"baseline": engine(**QUICK), "speculative": speculative or engine(**QUICK)}
        urls = (f"--{variant}={server.url}" for variant, server in servers.items())
        ending = command("bench", *urls, f"--out={tmp_path}/out", "--json", *options, cpu_seconds=RUN_SECONDS)
        assert ending.out, ending
        return json.loads(ending.out)

    return run
