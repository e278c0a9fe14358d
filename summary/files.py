"""Writing a summary's files."""


def utf8(text: str) -> bytes:
    """Half an emoji, which exports that cut text often hold, has no UTF-8 form; it is written as JSON escapes it."""
    return text.encode(errors="backslashreplace")
