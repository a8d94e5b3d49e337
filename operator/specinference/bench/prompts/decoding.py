"""Bytes to text, however the file was saved: gzip, a BOM, UTF-16, Windows-1252, any line ending."""

import codecs
import gzip
import io
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO, Any

from specinference.bench.prompts.faults import FILE_TOO_LARGE, MAX_FILE_BYTES, FileError, check_record_size

_CHUNK_BYTES = 256 * 1024
_SAVE_AS_UTF8 = "Save the file as UTF-8"

_BOMS = (  # UTF-32 LE opens with the BOM of UTF-16 LE, so it comes first
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_OTHER_FILES = {
    rb"PK\x03\x04": "a zip archive or an Office document. Unpack it, or save it as CSV",
    rb"\xd0\xcf\x11\xe0": "an Office document. Save it as CSV",
    rb"PAR1\x15|ARROW1\x00": "a Parquet or Arrow file. Export it as JSON Lines",
    rb"\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY|\x1f\x8b": "compressed, and not by one pass of gzip. Unpack it",
    rb"(?s:.{257})ustar[ \x00]{1,2}\x00?[0\x00]": "a tar archive. Unpack it",
    rb"%PDF-|\{\\rtf": "a PDF or RTF document. Save it as plain text",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
    rb"(?i:\s*<(!doctype html|html[ >]|\?xml))": "a web page or XML. Download the raw file",
}

# Any bytes decode as Windows-1252, so what gives another encoding away is that the result is not Western.
_NOT_WESTERN = re.compile(
    rb"[\xc0-\xff]{5}|(?:[\x81-\x9f][\x40-\xfc]){2}[\x81-\x83]|(?:[\xb0-\xf7][\xa1-\xfe]){3}"  # other scripts
    rb"|[a-z][\x82-\x84\x87\x88\x8a\x8e\x9f][a-z]"  # the accents of DOS and classic Mac OS
    rb"|[\xc2\xc3][\xa0-\xbf]|\xe2\x80[\x80-\xbf]"  # UTF-8, further on in the same file
)


class TextStream:
    """A file's text in pieces of any length, with every line ending turned into a line feed."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.encoding = "utf-8"
        self._ascii_so_far = True
        self._line = 1

    def __iter__(self) -> Iterator[str]:
        chunks = self._chunks()
        first = self._choose_encoding(next(chunks, b""))
        self._decoder = codecs.getincrementaldecoder(self.encoding)()
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        yield self._text(first)
        for chunk in chunks:
            yield self._text(chunk)
        yield self._text(b"", final=True)

    def _chunks(self) -> Iterator[bytes]:
        buffered = io.BufferedReader(_Capped(self._stream), _CHUNK_BYTES)
        compressed = buffered.peek(2).startswith(b"\x1f\x8b")
        if not compressed:
            return iter(lambda: buffered.read(_CHUNK_BYTES), b"")
        if self._stream.seekable():
            # Unpacking is far quicker than parsing, so a dry run refuses too large a file in seconds.
            deque(_unpacked(buffered), maxlen=0)
            self._stream.seek(0)
            return _unpacked(self._stream)
        return _unpacked(buffered)

    def _choose_encoding(self, head: bytes) -> bytes:
        """Chooses the encoding from the file's first bytes, and returns `head` without its BOM."""
        for bom, encoding in _BOMS:
            if head.startswith(bom):
                self.encoding, self._ascii_so_far = encoding, False
                return head.removeprefix(bom)
        for signature, what in _OTHER_FILES.items():
            if re.match(signature, head):
                raise FileError(f"it is {what}")
        even, odd = head[0::2].count(0), head[1::2].count(0)
        if abs(even - odd) > len(head) / 8:
            self.encoding, self._ascii_so_far = "utf-16-be" if even > odd else "utf-16-le", False
        return head

    def _text(self, chunk: bytes, final: bool = False) -> str:
        text = self._newlines.decode(self._decode(chunk, final), final)
        if "\0" in text:
            raise self._fault(text.partition("\0")[0], f"it holds binary data, not text. {_SAVE_AS_UTF8}")
        self._ascii_so_far = self._ascii_so_far and text.isascii()
        self._line += text.count("\n")
        return text

    def _decode(self, chunk: bytes, final: bool) -> str:
        if self.encoding == "windows-1252":
            return self._decode_western(chunk)
        try:
            return self._decoder.decode(chunk, final)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(self.encoding, "replace")
            if not (self._ascii_so_far and before.isascii()):
                cause = f"the text stops being valid {self.encoding.upper()}. {_SAVE_AS_UTF8}"
                raise self._fault(before, cause) from None
            self.encoding = "windows-1252"  # all before this was ASCII, which reads the same in both
            return self._decode_western(error.object)

    def _decode_western(self, chunk: bytes) -> str:
        text = chunk.decode("windows-1252", "replace")
        foreign = _NOT_WESTERN.search(chunk)
        at = foreign.start() if foreign else text.find("\N{REPLACEMENT CHARACTER}")
        if at >= 0:
            raise self._fault(text[:at], f"the text is neither UTF-8 nor Windows-1252. {_SAVE_AS_UTF8}")
        return text

    def _fault(self, text_before: str, cause: str) -> FileError:
        return FileError(cause, self._line + self._newlines.decode(text_before, final=True).count("\n"))


def _unpacked(stream: IO[bytes]) -> Iterator[bytes]:
    content = _Capped(gzip.GzipFile(fileobj=stream, mode="rb"))
    try:
        while chunk := content.read(_CHUNK_BYTES):
            yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise FileError("its gzip data is damaged or cut short. Copy or compress it again") from None


class _Capped(io.RawIOBase):
    """Fills every read, as a pipe or a socket may not, and refuses to go past the limit on a file."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self._stream = stream
        self._bytes_read = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and (data := self._stream.read(len(buffer) - filled)):
            buffer[filled : filled + len(data)] = data
            filled += len(data)
        self._bytes_read += filled
        if self._bytes_read > MAX_FILE_BYTES:
            raise FileError(FILE_TOO_LARGE)
        return filled


def numbered_lines(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Lines without their line feeds. Unlike `str.splitlines`, this does not cut at U+2028 or a form feed."""
    number, rest = 1, ""
    for piece in pieces:
        *lines, rest = (rest + piece).split("\n")
        for line in lines:
            check_record_size(line, number)
            yield number, line
            number += 1
        check_record_size(rest, number)
    if rest:
        yield number, rest
