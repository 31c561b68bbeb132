"""When two spellings are the same word."""

from unicodedata import normalize


def fold(text: str) -> str:
    """Ignores letter case, and whether an accent is a character of its own."""
    # Turkish pairs İ with i and I with ı, so all four must be one letter.
    return normalize("NFC", text.casefold().replace("i\u0307", "i").replace("ı", "i"))
