"""Text comes out as it went in, whichever encoding it was saved in and wherever a stream is cut."""

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.text.encodings import Decoder, EncodingError, decode_text

WESTERN = ["Hi", "café", "It’s 5€", "ÉTÉ À PARIS", "Où est l'hôtel ? À côté de l'église", "£5 ± 10%, ½ off"]  # noqa: RUF001
OTHERS = ["Say hello in Japanese: こんにちは", "Nice work 🎉📘"]
UNICODE = {
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
}
PLAIN = "Explain the tides to a child.\n" * 40


def streamed(*chunks):
    decoder = Decoder()
    return "".join(map(decoder.decode, chunks)) + decoder.decode(b"", final=True)


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", WESTERN + OTHERS)
def test_a_few_words_of_unicode_are_read_with_and_without_a_bom(text, encoding):
    assert decode_text(text.encode(encoding)) == text
    assert decode_text(UNICODE[encoding] + text.encode(encoding)) == text


@pytest.mark.parametrize("text", WESTERN)
def test_a_few_words_of_windows_1252_are_read(text):
    assert decode_text(text.encode("cp1252")) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_valid_utf_8_is_never_taken_for_something_else(text):
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be", "utf-32"])
def test_a_late_accent_is_read_wherever_the_stream_is_cut(encoding):
    text = PLAIN + ("café" if encoding == "cp1252" else "café 📘📘🎉")
    data = text.encode(encoding)
    step = 4 if encoding == "utf-32" else 1
    for cut in range(len(data) - 24, len(data), step):
        assert streamed(data[:cut], data[cut:]) == text


@pytest.mark.parametrize(
    ("data", "cause", "before"),
    [
        ("é\n".encode() + b"\xe9!", "stops being valid UTF-8", "é\n"),
        (codecs.BOM_UTF8 + b"caf\xe9", "stops being valid UTF-8", "\ufeffcaf"),
        (b"ok\n" + "Привет, как дела?".encode("cp1251"), "neither UTF-8 nor Windows-1252", "ok\n"),
    ],
)
def test_other_bytes_are_refused_with_the_text_before_them(data, cause, before):
    with pytest.raises(EncodingError, match=cause) as caught:
        decode_text(data)
    assert caught.value.before == before


@given(st.lists(st.binary(max_size=12) | st.sampled_from(list(UNICODE.values())), max_size=4))
def test_any_bytes_give_text_that_can_be_sent_or_an_error_with_a_remedy(chunks):
    try:
        text = streamed(*chunks)
    except EncodingError as error:
        text = str(error)
        assert text.endswith("Save the file as UTF-8")
    assert text.encode().decode() == text
