"""Users' text in a form that a terminal shows, and does not obey."""


def printable(text: str) -> str:
    """Control characters are spelt out, line ends too."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
