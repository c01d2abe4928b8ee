"""The manual is true: its examples run, its links lead somewhere, and its references are complete."""

import inspect
import re
import shlex
import subprocess
import sys

import pytest
import typer
from commands import ENVIRONMENT, ROOT, run
from rsdb.cli.base import COMMANDS, application

import rsdb

PAGES = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in sorted(ROOT.glob("docs/**/*.md"))}
PAGES["README.md"] = (ROOT / "README.md").read_text("utf-8")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page):
    """The blocks of Python, and of `rsdb` commands, each with its place."""
    for block in BLOCK.finditer(PAGES[page]):
        language, code = block.groups()
        if language == "python" or (language == "bash" and re.search(r"(?m)(^|\| )rsdb ", code)):
            yield language, code, PAGES[page].count("\n", 0, block.start(2))


def is_plain(line):
    """Whether it is one `rsdb` command, which needs no shell."""
    unquoted = re.sub(r"'[^']*'|\"[^\"$`]*\"", "", line).partition(" #")[0]
    return line.startswith("rsdb ") and not re.search(r"""[|&;<>$`'"]""", unquoted)


def run_shell(code):
    lines = [line for line in code.replace("\\\n", "").splitlines() if line.strip() and not line.startswith("#")]
    if all(map(is_plain, lines)):
        for line in lines:
            run(shlex.join(shlex.split(line, comments=True)[1:]))
        return
    script = f'set -eo pipefail; rsdb() {{ {shlex.quote(sys.executable)} -m rsdb "$@"; }}\n{code}'
    done = subprocess.run(["bash", "-c", script], input="", capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))])
def test_the_examples_run_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, code, line in examples(page):
        if language == "python":
            exec(compile("\n" * line + code, ROOT / page, "exec"), names)
        else:
            run_shell(code)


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
