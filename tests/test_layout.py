"""Imports run down the table of folders on the architecture page, and no class name is used twice."""

import ast
import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {
    path: ast.parse(path.read_text("utf-8")) for folder in ("rsdb", "cli") for path in (ROOT / folder).rglob("*.py")
}


def layers():
    """Return the number of each folder's row in the table."""
    table = (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("## Folders")[2].partition("\n## ")[0]
    rows = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    return {name: number for number, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_import_runs_upward():
    layer, upward = layers(), []
    for path, tree in SOURCES.items():
        first, second, *_ = path.relative_to(ROOT).with_suffix("").parts
        if (own := first if first == "cli" else second).startswith("__"):
            continue
        others = {name.split(".")[1] for name in imported(tree) if name.startswith("rsdb.")} & layer.keys() - {own}
        upward += [(path.name, other) for other in others if layer[other] < layer[own]]
    assert upward == []


def test_no_class_name_is_used_twice():
    names = Counter(node.name for tree in SOURCES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
