"""Fills the HTML templates, and keeps users' text as text."""

from functools import cache

import jinja2

from rsdb.escaping import printable


def fill(template: str, **parts: object) -> str:
    """Return the filled template. Every part is escaped, unless it is `Markup`."""
    return _templates().get_template(f"{template}.html").render(parts)


def brief(value: object, longest: int = 60) -> str:
    """Return a user's text on one line. A long text loses its middle, because names tend to differ at their ends."""
    text = str(value)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"
    return printable(text) or '""'


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("rsdb.report")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {
        "brief": brief,
        "number": "{:,}".format,
        "share": lambda share: "n/a" if share is None else f"{share:.1%}",
        "threshold": lambda threshold: f"{float(threshold):.4g}",
    }
    return templates
