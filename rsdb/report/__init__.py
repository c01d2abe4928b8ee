"""A model as HTML. `page` gathers the `facts`, has `charts` draw them, and fills a template."""

from functools import cache

lazy import jinja2

from rsdb.escaping import printable

_LONGEST = 60


def render(template: str, **parts: object) -> str:
    """Every part is escaped, unless it is `Markup`."""
    return _templates().get_template(f"{template}.html").render(parts)


def brief(value: object, longest: int = _LONGEST) -> str:
    """A user's text on one line. A long one loses its middle, as names tend to differ at their ends."""
    text = str(value)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"
    return printable(text) or '""'


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__name__)
    templates = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {
        "brief": brief,
        "number": "{:,}".format,
        "share": lambda share: "n/a" if share is None else f"{share:.1%}",
    }
    return templates
