"""Bytes to text, for data files and spaces alike."""

import charset_normalizer

from trainables.base.errors import BadInput


def decode(raw: bytes) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252."""
    match = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None:
        raise BadInput("is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8")
    return str(match)
