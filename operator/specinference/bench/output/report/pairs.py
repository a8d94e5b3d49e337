"""This module cuts two replies down to the place where they part, to be shown side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from specinference.api.results import Scenario, WorstPair
from specinference.bench.judge.fidelity.answers import shared_start
from specinference.bench.records import PairKey, Replies
from specinference.text.display import one_line

_PROMPT_CHARACTERS = 200
_SHARED_CHARACTERS = 100
_OWN_CHARACTERS = 400
_CUT = "\N{HORIZONTAL ELLIPSIS}"


class Quotes(NamedTuple):
    prompt: str
    shared: str
    """Both replies have this just before they part."""
    baseline: str
    speculative: str


@dataclass(frozen=True)
class ShownPair:
    pair: WorstPair
    quotes: Quotes | None


def shown_pairs(scenario: Scenario, texts: Mapping[PairKey, Replies]) -> list[ShownPair]:
    keys = [
        (scenario.workload, scenario.concurrency, pair.block, pair.request) for pair in scenario.worst_pairs
    ]
    return [
        ShownPair(pair, _quotes(texts[key]) if key in texts else None)
        for pair, key in zip(scenario.worst_pairs, keys, strict=True)
    ]


def _quotes(replies: Replies) -> Quotes:
    parting = shared_start(replies.baseline, replies.speculative)
    start, end = max(0, parting - _SHARED_CHARACTERS), parting + _OWN_CHARACTERS
    own = (text[parting:end] + _CUT * (len(text) > end) for text in (replies.baseline, replies.speculative))
    shared = _CUT * (start > 0) + replies.baseline[start:parting]
    return Quotes(one_line(replies.prompt, _PROMPT_CHARACTERS), shared, *own)
