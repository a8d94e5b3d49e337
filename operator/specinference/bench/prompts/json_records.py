"""Records from JSON, one at a time: JSON Lines, an array, indented objects in a row, or a wrapped array.

Python's decoder reads each record, and this module only walks from one to the next, so a large array costs
no more memory than its largest element.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from specinference.bench.prompts.faults import (
    MAX_RECORD_BYTES,
    RECORD_TOO_LARGE,
    FileError,
    check_record_size,
)
from specinference.bench.prompts.shapes import is_record, is_turn

# Between records we forgive what editing and `cat` leave: stray commas, comments, code fences, a second BOM.
_GAP = re.compile(r"[\s,\ufeff\x1a]*")
_COMMENT = re.compile(r"#|//|```")
_OPENING = re.compile(r"""\{\s*("|'\w+':|\}|\w+:\s*["']|\Z)|\[\s*(["{\[\]]|\Z)""")
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_JSON_LINE = re.compile(rf"[\[\]{{}}],?$|\[?\{{{_STRING}\s*:.*\}}[\],]?$|{_STRING}\s*:")
_LIST_OF_OBJECTS = re.compile(r"\[\s*(?=\{)")
_LIST_NAME = '"(?i:prompts|data|examples|instances|items|questions|records|requests|rows)"'
_WRAPPER = re.compile(rf"\{{\s*(?:{_STRING}\s*:\s*(?:{_STRING}|[-+.\w]+)\s*,\s*)*+{_LIST_NAME}\s*:\s*(?=\[)")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_LOOKAHEAD = 16 * 1024
_MAX_DEPTH = 100
_TOO_DEEP = f"the record is nested more than {_MAX_DEPTH} levels deep"


def looks_like_json(head: str) -> bool:
    lines = _first_lines(head)
    if _OPENING.match("\n".join(lines)):
        return True
    # JSON under a stray line is to be refused as JSON, not sent line by line as plain text.
    return len(lines) > 1 and all(_JSON_LINE.match(line) for line in lines[1:5])


def is_quoted_lines(head: str) -> bool:
    """Tells whether it is JSON Lines of strings. One quotation among plain lines does not make it so."""
    lines = _first_lines(head)
    whole = lines[:-1] or lines  # the last may be cut
    return {line[0] for line in lines} == {'"'} and all(isinstance(_or_none(line), str) for line in whole)


def _first_lines(head: str) -> list[str]:
    lines = (line.strip() for line in head.lstrip().split("\n", 100)[:100])
    return [line for line in lines if line and not _COMMENT.match(line)]


def json_records(pieces: Iterator[str], column: str | None) -> Iterator[tuple[int, Any]]:
    """Every record, with the line on which it starts."""
    cursor = _Cursor(pieces)
    while opening := cursor.next_character():
        if opening == "[" and not _opens_a_conversation(cursor):
            yield from _elements(cursor)
        elif opening == "{" and cursor.records == 0 and (wrapper := _wrapper(cursor, column)):
            cursor.advance(wrapper.end())
            yield from _elements(cursor)
            _close_wrapper(cursor)
        else:
            yield cursor.take()


def _opens_a_conversation(cursor: "_Cursor") -> bool:
    """Tells whether a list of turns starts at the cursor. Such a list is one record, not many."""
    opening = cursor.match(_LIST_OF_OBJECTS)
    return opening is not None and is_turn(cursor.peek(skip=len(opening[0])))


def _wrapper(cursor: "_Cursor", column: str | None) -> re.Match[str] | None:
    """The start of `{"data": [`, unless that object is a record itself."""
    if not cursor.match(_WRAPPER) or is_record(cursor.peek(), column):
        return None
    match = cursor.match(_WRAPPER)
    # A record that is broken or too large did not decode, but its first keys still show what it is.
    return match if match and not is_record(_or_none(match[0] + "[]}"), column) else None


def _or_none(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def _elements(cursor: "_Cursor") -> Iterator[tuple[int, Any]]:
    cursor.advance(cursor.at + 1)
    while (character := cursor.next_character()) != "]":
        if not character:
            raise FileError("the file ends before its array is closed. Was it cut short?", cursor.line)
        yield cursor.take()
    cursor.advance(cursor.at + 1)


def _close_wrapper(cursor: "_Cursor") -> None:
    while (character := cursor.next_character()) != "}":
        if character == ":":
            cursor.advance(cursor.at + 1)
        elif not character:
            raise FileError("the file ends before its object is closed. Was it cut short?", cursor.line)
        elif isinstance(cursor.take()[1], list):
            raise FileError("the object holds a second list. Keep only the list of prompts", cursor.line)
    cursor.advance(cursor.at + 1)


def _finite(text: str) -> float | None:
    """Returns a finite number or None. pandas writes NaN for a missing value, and no server takes it."""
    number = float(text)
    return number if math.isfinite(number) else None


class _UndecodableError(FileError):
    """The text is readable, but the value at the cursor is not."""


class _Cursor:
    """A place in a stream of text, with no more of it in memory than the record at hand needs."""

    _decode = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).raw_decode

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._ended = False
        self.text = ""
        self.at = 0
        self.line = 1
        self.records = 0

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self._hold(_LOOKAHEAD)
        return pattern.match(self.text, self.at)

    def next_character(self) -> str:
        """Move to the next character that matters. It is empty at the end of the file."""
        while True:
            if gap := self.match(_GAP):
                self.advance(gap.end())
            if self.at == len(self.text) and not self._ended:
                continue
            character = self.text[self.at : self.at + 1]
            if character not in ("#", "/", "`") or not self.match(_COMMENT):
                return character
            self._skip_line()

    def _skip_line(self) -> None:
        """Skips the rest of the line. A commented-out record may be longer than the text at hand."""
        while (end := self.text.find("\n", self.at)) < 0 and not self._ended:
            self.at = len(self.text)
            self._hold(1)
        self.advance(len(self.text) if end < 0 else end)

    def peek(self, skip: int = 0) -> Any:
        """The value ahead, or None if it does not decode."""
        try:
            return self._value(skip)[0]
        except _UndecodableError:
            return None

    def take(self) -> tuple[int, Any]:
        value, end = self._value()
        line, source = self.line, self.text[self.at : end]
        check_record_size(source, line)
        if source.count("[") + source.count("{") > _MAX_DEPTH and _depth(value) > _MAX_DEPTH:
            raise FileError(_TOO_DEEP, line)
        self.advance(end)
        self.records += 1
        return line, _whole_characters(value) if _SURROGATE_ESCAPE.search(source) else value

    def _value(self, skip: int = 0) -> tuple[Any, int]:
        while True:
            try:
                return self._decode(self.text, self.at + skip)
            except json.JSONDecodeError as error:
                held = len(self.text) - self.at
                # The decoder stops a few characters short of the end in a literal or an escape.
                ran_out = error.msg.startswith("Unterminated") or error.pos >= len(self.text) - 12
                if self._ended or not ran_out:
                    raise self._explain(error) from None
                if held > MAX_RECORD_BYTES:
                    raise _UndecodableError(RECORD_TOO_LARGE, self.line) from None
            except RecursionError:
                raise _UndecodableError(_TOO_DEEP, self.line) from None
            except ValueError:
                raise _UndecodableError(
                    "the record holds a number with thousands of digits", self.line
                ) from None
            self._hold(min(2 * held, MAX_RECORD_BYTES + 1))

    def _explain(self, error: json.JSONDecodeError) -> FileError:
        if error.msg.startswith("Unterminated") or not self.text[error.pos :].strip():
            return _UndecodableError("the file ends inside this record. Was it cut short?", self.line)
        line = self.line + self.text.count("\n", self.at, error.pos)
        cause = error.msg.removesuffix(" at").lower()
        if "control character" in cause:
            cause = "a quote is not closed, or a string holds a raw line break or tab"
        if line == self.line:
            return _UndecodableError(f"the record is not valid JSON: {cause}", line)
        return _UndecodableError(
            f"the record that starts here is not valid JSON: {cause} on line {line}", self.line
        )

    def _hold(self, characters: int) -> None:
        held = len(self.text) - self.at
        if held >= characters or self._ended:
            return
        parts = [self.text[self.at :]]
        for piece in self._pieces:
            parts.append(piece)
            held += len(piece)
            if held >= characters:
                break
        else:
            self._ended = True
        self.text, self.at = "".join(parts), 0


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    return depth


def _whole_characters(value: Any) -> Any:
    """Replaces the halves of emoji that logs cut by length hold. They make a server's tokenizer fail."""
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
