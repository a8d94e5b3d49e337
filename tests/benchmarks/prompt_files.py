"""Samples a 100 MB and a 1 GB prompt file of each kind, each in a process of its own.

The larger may take no more memory, and at most 12 times as long. The floor is the standard library parsing
the same records and keeping none. Times are CPU seconds, which a busy machine disturbs least.

    python -m tests.benchmarks.prompt_files [KIND...]
"""

import csv
import json
import random
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from specinference.bench.prompts import load_prompts

SIZES = (100 * 10**6, 10**9)
MAX_TIME_RATIO = 12
MEMORY_NOISE_MIB = 2
"""Allowed for the allocator, and for the two samples holding prompts of different lengths."""

GENERATION = {
    "type": "GENERATION",
    "trace_id": "t",
    "input": '[{"role": "user", "content": "%s"}]',
    "model_parameters": '{"temperature": 0.7, "top_p": 0.9, "max_tokens": 200}',
}
SPAN = {
    "attributes": [
        {"key": "gen_ai.request.max_tokens", "value": {"intValue": "200"}},
        {
            "key": "gen_ai.input.messages",
            "value": {"stringValue": '[{"role": "user", "parts": [{"type": "text", "content": "%s"}]}]'},
        },
    ]
}
KINDS = {
    "jsonl": ("", '{"messages": [{"role": "user", "content": "%s"}], "max_tokens": 200}\n', ""),
    "array": ("[", '{"conversations": [{"from": "human", "value": "%s"}]},\n', '"The last one"]'),
    "csv": ("topic,prompt\n", 'misc,"%s"\n', ""),
    "langfuse": ("", json.dumps(GENERATION, ensure_ascii=False) + "\n", ""),
    # One document for the whole file, which is the worst that a collector could write.
    "otlp": ('{"resourceSpans": [{"scopeSpans": [{"spans": [', json.dumps(SPAN) + ",\n", "{}]}]}]}"),
}


def write(path, kind, size):
    """Distinct prompts of 200 to 3,800 characters."""
    generator = random.Random(0)
    words = " ".join(generator.choices(["the", "report,", "café", "latency", "of", "a", "token."], k=1000))
    opening, record, closing = KINDS[kind]
    with path.open("wb") as file:
        written = file.write(opening.encode())
        while written < size:
            written += file.write((record % f"{written} {words[: generator.randint(200, 3800)]}").encode())
        file.write(closing.encode())


def sample(path):
    started = time.process_time()
    total = load_prompts(path, limit=200, seed=0).total
    # Unlike getrusage, this peak does not inherit that of the parent.
    peak_kib = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return total, time.process_time() - started, int(peak_kib) / 1024


def floor(path, kind):
    started = time.process_time()
    decode = json.JSONDecoder().raw_decode
    with path.open(encoding="utf-8") as file:
        if kind == "otlp":
            file.readline()  # it opens the document
        lines = (decode(line.lstrip("[")) for line in file)
        for _ in csv.reader(file) if kind == "csv" else lines:
            pass
    return time.process_time() - started


def measure(path, kind, size):
    write(path, kind, size)
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        total, seconds, peak = pool.submit(sample, path).result()
    figures = f"{total:>9,} prompts {seconds:6.1f} s (floor {floor(path, kind):4.1f} s) {peak:6.1f} MiB"
    print(f"{kind:<8} {size // 10**6:>5} MB {figures}", flush=True)
    return seconds, peak


def main():
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for kind in sys.argv[1:] or KINDS:
            small, large = (measure(Path(folder) / "prompts", kind, size) for size in SIZES)
            ratio, growth = large[0] / small[0], large[1] - small[1]
            met = ratio <= MAX_TIME_RATIO and growth <= MEMORY_NOISE_MIB
            print(f"{kind:<8} {ratio:.1f} times as long, {growth:+.1f} MiB: {'met' if met else 'MISSED'}")
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
