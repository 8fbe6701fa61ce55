"""Bytes to text, for data files and spaces alike."""

from trainables.base.errors import BadInput

ENCODINGS = ["utf-8", "windows-1252"]  # tried in this order, unless a byte order mark names UTF-16


def decode(raw: bytes, advice: str = "Save it as UTF-8") -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252. Anything else is refused with this `advice`."""
    from bs4 import UnicodeDammit  # slow to import

    found = UnicodeDammit(raw, user_encodings=ENCODINGS)
    if raw and (
        found.contains_replacement_characters or not str(found.original_encoding).startswith(("utf", "windows-1252"))
    ):
        raise BadInput(f"is not text in UTF-8, UTF-16 or Windows-1252. {advice}")
    return found.unicode_markup or ""
