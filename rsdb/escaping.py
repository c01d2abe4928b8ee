"""Keeps users' text from controlling a terminal."""


def printable(text: str) -> str:
    """Return the text with each control character, line ends included, written as an escape sequence."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
