"""Downloads: eight throttled files at once against one after another, and memory against a file's size."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from specinference.api.jobs import FetchPlan
from specinference.models.stored import open_model
from specinference.storage.download import WORKERS, download
from tests.harness.local_hub import LocalHub
from tests.harness.tiny_models import write_model, write_safetensors

MIB = 2**20
LEAST_SPEEDUP = 4
MOST_GROWTH_MIB = 16
# A child's ru_maxrss starts at its parent's, so the process reports its own high-water mark.
FETCH_AND_REPORT = """
import atexit, re
from specinference.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]))
main()
"""


def publish(hub, folder, files, mib_each):
    write_model(folder)
    (folder / "model.safetensors").unlink()
    for number in range(files):
        write_safetensors(folder / f"part-{number}.safetensors", {f"w{number}": [mib_each * MIB // 2]})
    hub.publish(f"org/{folder.name}", folder)
    return f"org/{folder.name}"


def time_download(reference, folder, workers):
    model = open_model(reference)
    started = time.perf_counter()
    download(model.source, model.weights, folder, lambda _: None, workers)
    return time.perf_counter() - started


def peak_mib(reference, folder):
    plan = FetchPlan(models={folder: reference}).model_dump_json()
    output = subprocess.check_output([sys.executable, "-c", FETCH_AND_REPORT, "job", "fetch", plan])
    return int(output.splitlines()[-1]) / 1024


def main():
    with tempfile.TemporaryDirectory() as scratch, LocalHub(bytes_per_second=4 * MIB) as hub:
        root = Path(scratch)
        os.environ.update(HF_ENDPOINT=hub.url, HF_TOKEN="hf_unused")
        eight = publish(hub, root / "eight", 8, 4)
        serial, parallel = (time_download(eight, root / f"by-{count}", count) for count in (1, WORKERS))
        hub.bytes_per_second = None
        small, large = (peak_mib(publish(hub, root / f"of-{n}", 1, n), root / f"out-{n}") for n in (16, 1024))
    print(f"8 files of 4 MiB at 4 MiB/s a connection: {serial:.2f} s in turn, {parallel:.2f} s at once")
    print(f"speed-up: {serial / parallel:.1f} (target: at least {LEAST_SPEEDUP})")
    print(f"peak memory of fetch: {small:.0f} MiB for a file of 16 MiB, {large:.0f} MiB for one of 1 GiB")
    print(f"growth: {large - small:.0f} MiB (target: at most {MOST_GROWTH_MIB})")
    return int(serial / parallel < LEAST_SPEEDUP or large - small > MOST_GROWTH_MIB)


if __name__ == "__main__":
    sys.exit(main())
