"""Plans for real runs, and evidence made up for the statistics."""

import json
import math

from specinference.api.profiles import Variant
from specinference.bench.experiment import Experiment
from specinference.bench.judge.evidence import Block, Ending, Evidence, Pair
from specinference.bench.judge.schedule import Schedule
from specinference.bench.load.replies import Reply
from specinference.bench.output.summary import summarise
from specinference.bench.plan import LoadedWorkload, Plan
from specinference.bench.prompts import Prompt, PromptFormat, PromptSet
from specinference.bench.records import Records

MARGIN = math.log(1.05)
SLOW = {"token_ms": 40, "ttft_ms": 1, "reply_tokens": 13}
FAST = {"token_ms": 1.5, "ttft_ms": 1, "reply_tokens": 13, "tokens_per_chunk": 4}
"""So much faster than SLOW that no busy machine hides it."""
QUICK = {"token_ms": 0.2, "ttft_ms": 0}
SPECULATING = QUICK | {"tokens_per_chunk": 4}
TOOLS = {"tools": [{"type": "function", "function": {"name": "look_up"}}]}
JSON = {"response_format": {"type": "json_object"}}


def workload(name="chat", count=6, texts=None, **settings):
    texts = texts or [f"Confidential matter number{number}" for number in range(count)]
    prompts = [Prompt(place, [{"role": "user", "content": text}]) for place, text in enumerate(texts, 1)]
    return LoadedWorkload(
        name, name, PromptSet(PromptFormat.TEXT, len(texts), prompts, "0" * 16, []), **settings
    )


def plan(baseline, speculative, *workloads, **settings):
    urls = {
        variant: getattr(arm, "url", arm)
        for variant, arm in zip(Variant, (baseline, speculative), strict=True)
    }
    return Plan(urls, list(workloads) or [workload()], **{"concurrency": [1], "max_seconds": 120, **settings})


async def run(*arguments, folder=None, **settings):
    experiment = Experiment(plan(*arguments, **settings), folder and Records(folder))
    await experiment.run()
    return summarise(experiment)


def records(folder):
    return [json.loads(line) for line in (folder / "requests.jsonl").read_text().splitlines()]


def reply(itl, tokens=100, ttft=0.1, stall=0):
    times = {"ttft": ttft, "e2e": ttft + itl * (tokens - 1) + stall, "longest_wait": max(ttft, itl + stall)}
    return Reply(**times, tokens=tokens, chunks=tokens, finish_reason="stop")


def block(pairs, concurrency=1):
    seconds = {arm: sum(pair.reply(arm).e2e or 0.1 for pair in pairs) / concurrency for arm in Variant}
    return Block(pairs, seconds)


def evidence(pairs, name="chat", concurrency=1, ending=Ending.SETTLED):
    """One pair to a block."""
    blocks = [block([pair]) for pair in pairs]
    schedule = Schedule(len(pairs), 1, (len(pairs),))
    first_errors = dict.fromkeys(Variant, "HTTP 500")
    return Evidence(name, concurrency, schedule, blocks, first_errors=first_errors, ending=ending)


def pairs(speedup, count=10, spread=0.01, **speculative):
    return [
        Pair(place, reply(0.03), reply(0.03 / speedup * math.exp(spread * (-1) ** place), **speculative))
        for place in range(1, count + 1)
    ]
