"""Does a speculative server that is fast, and wrong in some way, ever get Faster? Whole runs tell."""

import asyncio
import sys
from collections import Counter

from specinference.api.workloads import Verdict
from tests.harness.scripted_engine import Settings, serve
from tests.unit.bench.samples import JSON, TOOLS, run, workload

BASELINE = {"token_ms": 6, "ttft_ms": 5, "reply_tokens": 25, "cache_salt": True}
FAST = {"token_ms": 2, "tokens_per_chunk": 3}
NO_FASTER = {"tokens_per_chunk": 3}
LONG = {"reply_tokens_by_word": {"9.": 500}}
SEEDS = 20

CASES = {
    "sound": ({}, FAST, {}),
    "other text from the first word": ({}, FAST | {"reply_seed": 1}, {}),
    "one reply in ten empty": ({}, FAST | {"fault": "silent", "fault_share": 0.1}, {}),
    "broken tool calls": ({}, FAST | {"fault": "cut"}, TOOLS),
    "broken JSON": ({}, FAST | {"fault": "cut"}, JSON),
    "no faster, 1.4 times the tokens in usage": ({}, NO_FASTER | {"usage_factor": 1.4}, {}),
    "no faster, behind a proxy that buffers": ({}, NO_FASTER | {"buffers": True}, {}),
    "slows the one long reply in ten": (LONG, FAST | LONG | {"token_ms_by_word": {"9.": 8.7}}, {}),
    "refuses min_p": ({}, FAST | {"refuses": ["min_p"]}, {"min_p": 0.05}),
    "crashes on a JSON format": ({}, FAST | {"crashes_on": "response_format"}, JSON),
}
RARE_FAULTS = {"fails 5% of 400 prompts": "status", "stalls for 3 s on 5% of 400 prompts": "stall"}


async def one_run(baseline, speculative, fields, seed=0):
    texts = [f"Question {seed}-{number}." for number in range(400)]
    async with (
        serve(Settings(**BASELINE | baseline)) as own,
        serve(Settings(**BASELINE | speculative)) as other,
    ):
        return await run(
            own, other, workload(texts=texts, extra_body=fields, max_tokens=600), max_seconds=900
        )


async def main():
    missed = False
    results = await asyncio.gather(*(one_run(*case) for case in CASES.values()))
    for name, result in zip(CASES, results, strict=True):
        print(f"{name}: {result.verdict}, and fidelity {result.fidelity.verdict}")
        print(f"    after {result.scenarios[0].prompts} prompts, {result.reason}")
        missed |= (result.verdict is Verdict.FASTER) != (name == "sound")
    for name, fault in RARE_FAULTS.items():
        server = FAST | {"fault": fault, "fault_share": 0.05}
        results = await asyncio.gather(*(one_run({}, server, {}, seed) for seed in range(SEEDS)))
        verdicts = Counter(result.verdict for result in results)
        print(f"{name}: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.items())}")
        missed |= verdicts[Verdict.FASTER] > 1
    return "a target was missed" if missed else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
