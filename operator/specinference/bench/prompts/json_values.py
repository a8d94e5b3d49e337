"""This module decodes JSON into values that a server can be sent, from a file or from a string in it."""

import json
import math
import re
from typing import Any

MAX_DEPTH = 100

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_OPENING = re.compile(r'\s*"?[\[{]')


def _finite(text: str) -> float | None:
    """Returns a finite number or None. pandas writes NaN for a missing value, and no server takes it."""
    number = float(text)
    return number if math.isfinite(number) else None


DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def unpacked(value: Any) -> Any:
    """Returns the object or list that a string holds as JSON. Any other value is returned as it is."""
    if not (isinstance(value, str) and _OPENING.match(value)):
        return value
    try:
        inner = DECODER.decode(value)
    except (ValueError, RecursionError):
        return value
    if is_too_deep(inner, value):
        return value
    inner = unpacked(with_whole_characters(inner, value))  # some exports encode twice
    return inner if isinstance(inner, list | dict) else value


def is_too_deep(value: Any, source: str) -> bool:
    if source.count("[") + source.count("{") <= MAX_DEPTH:
        return False
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    return depth > MAX_DEPTH


def with_whole_characters(value: Any, source: str) -> Any:
    """Replaces the halves of emoji that logs cut by length hold. They make a server's tokenizer fail."""
    if not _SURROGATE_ESCAPE.search(source):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
