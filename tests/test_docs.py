"""The manual is true: its examples print what it shows, its links lead somewhere, and its references are complete.

A `text` block shows all the standard output of the example right above it, and `...` in it stands for any text.
A Python example without such a block must print nothing. Commands without one only have to succeed.
"""

import inspect
import io
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from typing import NamedTuple

import pytest
import typer
from commands import ENVIRONMENT, ROOT, run
from rsdb.cli.base import COMMANDS, application

import rsdb

PAGES = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in sorted(ROOT.glob("docs/**/*.md"))}
PAGES["README.md"] = (ROOT / "README.md").read_text("utf-8")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Example(NamedTuple):
    language: str
    code: str
    line: int
    shown: str | None


def examples(text):
    """Yield a page's blocks of Python and of `rsdb` commands, each with the output that the page shows."""
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python" or (language == "bash" and re.search(r"(?m)(^|\| )rsdb ", code)):
            following = BLOCK.match(text, block.end() + len("\n\n"))
            shown = following[2] if following and following[1] == "text" else None
            yield Example(language, code, text.count("\n", 0, block.start(2)), shown)


def is_plain(line):
    """Whether it is one `rsdb` command, which needs no shell."""
    unquoted = re.sub(r"'[^']*'|\"[^\"$`]*\"", "", line).partition(" #")[0]
    return line.startswith("rsdb ") and not re.search(r"""[|&;<>$`'"]""", unquoted)


def run_shell(code):
    lines = [line for line in code.replace("\\\n", "").splitlines() if line.strip() and not line.startswith("#")]
    if all(map(is_plain, lines)):
        return "".join(run(shlex.join(shlex.split(line, comments=True)[1:])).out for line in lines)
    script = f'set -eo pipefail; rsdb() {{ {shlex.quote(sys.executable)} -m rsdb "$@"; }}\n{code}'
    done = subprocess.run(["bash", "-c", script], input="", capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == 0, done.stderr
    return done.stdout


def output_of(example, page, names):
    if example.language == "bash":
        return run_shell(example.code)
    with redirect_stdout(io.StringIO()) as output:
        exec(compile("\n" * example.line + example.code, ROOT / page, "exec"), names)
    return output.getvalue()


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.rstrip().splitlines())


def run_page(page, text):
    names = {"__name__": "example"}
    for example in examples(text):
        printed = trimmed(output_of(example, page, names))
        if example.shown is not None or example.language == "python":
            pattern = ".*".join(map(re.escape, trimmed(example.shown or "").split("...")))
            assert re.fullmatch(pattern, printed, re.DOTALL), f"{page}:{example.line} prints:\n{printed}"


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if any(examples(text))])
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(page, PAGES[page])


@pytest.mark.parametrize("shown", ["", "```text\n1 2 4\n```", "```text\n1 2\n```", "```text\n1 ... 2\n```"])
def test_a_page_with_other_output_fails(shown):
    with pytest.raises(AssertionError, match=r"prints:\s+1 2 3"):
        run_page("page.md", f"```python\nprint(1, 2, 3)\n```\n\n{shown}")


def test_all_output_belongs_to_an_example():
    for page, text in PAGES.items():
        assert text.count("```text\n") == sum(example.shown is not None for example in examples(text)), page


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", PAGES[page])):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page.count("/") == 1 and f"({page})" not in PAGES["README.md"]] == []


def test_every_command_is_in_the_reference():
    assert [name for name in COMMANDS if not re.search(rf"\| `rsdb {name}[ `]", PAGES["docs/cli.md"])] == []


def test_the_examples_in_the_help_use_flags_that_exist():
    for name, command in typer.main.get_command(application(COMMANDS)).commands.items():
        flags = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
        used = re.findall(r" (--[a-z-]+)", command.help.partition("Example")[2].partition(f"rsdb {name}")[2])
        assert set(used) <= flags, name


def test_every_public_name_is_in_the_reference():
    names = list(rsdb.__all__)
    for prefix, kind in (("db", rsdb.Database), ("model", rsdb.Model)):
        names += [f"{prefix}.{name}" for name, _ in inspect.getmembers(kind) if not name.startswith("_")]
    assert [name for name in names if not re.search(rf"[`.]{re.escape(name)}\b", PAGES["docs/python.md"])] == []
