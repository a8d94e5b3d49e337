from hypothesis import given
from hypothesis import strategies as st

from specinference.text.display import one_line, printable

ANY_TEXT = st.text(st.characters(), max_size=60)


def test_what_is_invisible_is_spelt_out_in_a_name_and_left_out_of_prose():
    assert printable("na\u200bme\x1b[2J\n é") == r"na\u200bme\x1b[2J\n é"
    assert one_line(" two\n\twords\x07é", ascii_only=True) == "two words ?"


@given(ANY_TEXT, st.integers(4, 40), st.booleans())
def test_a_line_is_printable_and_within_its_limit(text, limit, ascii_only):
    line, whole = one_line(text, limit, ascii_only=ascii_only), one_line(text, ascii_only=ascii_only)
    assert line.isprintable()
    assert line.isascii() or not ascii_only
    assert line == (whole if len(whole) <= limit else f"{whole[: limit - 3]}...")
