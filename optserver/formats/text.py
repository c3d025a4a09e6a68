"""Bytes to text, for every text file that users bring."""

ENCODINGS = ("utf-8", "windows-1252", "latin-1")  # tried in turn; the last takes the five bytes that Windows-1252 lacks


def decode(content: bytes) -> str:
    """By its byte-order mark, as UTF-16 has one; otherwise in the first of `ENCODINGS` that fits."""
    from bs4.dammit import UnicodeDammit  # slow to load, and most processes read no file

    return (content and UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup) or ""
