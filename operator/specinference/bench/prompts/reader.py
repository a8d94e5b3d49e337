"""Reads every prompt of a file, in order, and says where and why when it cannot."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

from specinference.api.errors import InputError
from specinference.api.job_reasons import JobReason
from specinference.bench.prompts.decoding import TextStream, numbered_lines
from specinference.bench.prompts.faults import (
    FILE_TOO_LARGE,
    MAX_FILE_BYTES,
    FileError,
    NoPromptError,
    RecordError,
)
from specinference.bench.prompts.json_records import is_quoted_lines, json_records, looks_like_json
from specinference.bench.prompts.prompt import Prompt, PromptFormat
from specinference.bench.prompts.shapes import row_to_prompt, to_prompt
from specinference.bench.prompts.sources import Source, open_source
from specinference.bench.prompts.tables import find_header, table_records
from specinference.storage.files import OpenFile

_Record = TypeVar("_Record")

REASON = JobReason.INVALID_PROMPTS


@contextmanager
def read_prompts(
    source: Source, *, column: str | None = None, multi_turn: bool = False
) -> Iterator["PromptReader"]:
    """Opens a prompt file, or raises InputError. `column` names the prompts' column or JSON key."""
    with open_source(source) as file:
        yield PromptReader(file, str(source), column, multi_turn)


class PromptReader:
    """A reader yields the prompts of one file.

    Iterate over it once. `format` is known from the first prompt on, `total` and `notes` at the end.
    """

    def __init__(
        self, file: OpenFile, name: str, column: str | None = None, multi_turn: bool = False
    ) -> None:
        self.format = PromptFormat.TEXT
        self.total = 0
        self._size, self._name, self._column = file.size or 0, name, column
        self._multi_turn = multi_turn
        self._text = TextStream(file.stream)
        self._layout: list[str] = []
        self._skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, int] = {}

    def __iter__(self) -> Iterator[Prompt]:
        try:
            if self._size > MAX_FILE_BYTES:
                raise FileError(FILE_TOO_LARGE)
            yield from self._prompts()
            if not self.total:
                raise FileError("; ".join(["it holds no prompts", *self._skips()]))
        except FileError as error:
            place = f"{self._name}, line {error.line}" if error.line else self._name
            raise InputError(f"{place}: {error}", reason=REASON) from None

    @property
    def notes(self) -> list[str]:
        guessed = ["read as Windows-1252, since it is not UTF-8"] * (self._text.encoding == "windows-1252")
        return [*guessed, *self._layout, *self._skips()]

    def _skips(self) -> list[str]:
        return [
            f"skipped {count:,} {'record' if count == 1 else 'records'} with {cause}, "
            f"{'on' if count == 1 else 'the first on'} line {self._first_skipped[cause]}"
            for cause, count in self._skipped.items()
        ]

    def _prompts(self) -> Iterator[Prompt]:
        rest = iter(self._text)
        head = next(rest)
        pieces = chain([head], rest)
        is_json = looks_like_json(head)
        header = None if is_json else find_header(head, self._column)
        if header:
            self.format = PromptFormat.CSV
            if header.line > 1 or header.column != "prompt":
                self._layout.append(f"took the column '{header.column}' of the header on line {header.line}")
            rows = table_records(numbered_lines(pieces), header)
            return self._convert(rows, lambda row: row_to_prompt(row, self.total + 1, header.column))
        if is_json or is_quoted_lines(head):
            return self._convert(json_records(pieces, self._column), self._from_json)
        lines = ((number, text) for number, line in numbered_lines(pieces) if (text := _trimmed(line)))
        return self._convert(lines, lambda text: Prompt(self.total + 1, [{"role": "user", "content": text}]))

    def _from_json(self, record: Any) -> Prompt:
        shape, prompt = to_prompt(record, self.total + 1, self._column, self._multi_turn)
        if not self.total:
            self.format = shape
        return prompt

    def _convert(
        self, records: Iterable[tuple[int, _Record]], convert: Callable[[_Record], Prompt]
    ) -> Iterator[Prompt]:
        previous_line = 0
        for number, (line, record) in enumerate(records, 1):
            try:
                prompt = convert(record)
            except NoPromptError as cause:
                self._skipped[str(cause)] += 1
                self._first_skipped.setdefault(str(cause), line)
            except RecordError as error:
                # In an array without line breaks, the line alone would not find it.
                raise FileError(
                    f"record {number}: {error}" if line == previous_line else str(error), line
                ) from None
            else:
                self.total += 1
                yield prompt
            previous_line = line


def _trimmed(line: str) -> str:
    """Strips a line of white space, the BOM of a file that was appended, and the end-of-file mark of DOS."""
    return line.strip().strip("\ufeff\x1a").strip()
