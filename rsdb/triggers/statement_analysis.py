"""What a user's statement may do, as far as its text tells. After a wrong guess, the views' guards still hold."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import duckdb

from rsdb.db.session import Session
from rsdb.state import catalog, views
from rsdb.state.model_state import ModelState

_PASSIVE = {"ANALYZE", "ATTACH", "CALL", "DETACH", "EXPORT", "LOAD", "PREPARE", "SET", "TRANSACTION", "VACUUM"}
_WRITING = {"insert", "update", "delete", "merge", "truncate"}
_BEFORE_TARGET = {"into", "update", "truncate", "copy", "table", "view", "exists", "schema", "sequence", "to", "on"}
_VIEW_ENDING = re.compile("|".join(f"_{part}" for part in views.COLUMNS), re.IGNORECASE)
_WORD = re.compile(r'"((?:[^"]|"")*)"|[\w$]+|\S')


@dataclass
class Statement:
    session: Session
    parsed: duckdb.Statement

    @property
    def kind(self) -> str:
        return self.parsed.type.name

    @cached_property
    def words(self) -> list[str]:
        """Its keywords, names and punctuation, unquoted and in lower case. For EXECUTE, the prepared statement's."""
        words = _words(self.parsed.query)
        if self.kind == "EXECUTE":
            for (prepared,) in self.session.rows("statements/prepared", name=words[1]):
                return _words(prepared)
        return words

    @property
    def appends(self) -> bool:
        return self.kind in ("INSERT", "COPY")

    @property
    def writes_elsewhere(self) -> bool:
        """Whether its target is in an attached database."""
        attached = dict(self.session.rows("statements/attached", catalog=self.session.catalog))
        if not attached:
            return False
        words = self.words
        targets = {
            words[at]
            for at in range(1, len(words))
            if words[at - 1] in _BEFORE_TARGET or words[at - 2 : at] == ["delete", "from"]
            if words[at - 1] == "to" or words[at + 1 : at + 2] == ["."]
        }
        is_default = any(attached.values()) and self.session.catalog.lower() not in targets
        return is_default or not targets.isdisjoint(attached)

    def models_read(self, states: list[ModelState] | None = None) -> list[ModelState]:
        """The models (by default, of all) whose views it names."""
        if self.kind == "DROP" or not (self.kind == "EXECUTE" or _VIEW_ENDING.search(self.parsed.query)):
            return []
        words = set(self.words)
        return [
            state
            for state in (catalog.states(self.session) if states is None else states)
            if any(f"{state.definition.name}_{part}".lower() in words for part in views.COLUMNS)
        ]


def may_write(statement: duckdb.Statement) -> bool:
    kind = statement.type.name
    if kind == "PRAGMA":
        return not {"import", "copy", "import_database", "copy_database"}.isdisjoint(_words(statement.query)[:2])
    if kind == "EXPLAIN":
        return not {"analyze", "analyse"}.isdisjoint(_words(statement.query))
    if kind == "SELECT":  # As is `WITH gone AS (DELETE ...) SELECT`.
        return any(before in ("(", ")") and word in _WRITING for before, word in pairwise(_words(statement.query)))
    return kind not in _PASSIVE


def parse(session: Session, sql: str) -> list[Statement]:
    with session.translating_errors():
        return [Statement(session, parsed) for parsed in session.connection.extract_statements(sql)]


def _words(sql: str) -> list[str]:
    encoded, tokens, words = sql.encode(), duckdb.tokenize(sql), []
    for (start, kind), (end, _) in zip(tokens, [*tokens[1:], (None, None)], strict=False):
        is_word = kind.name in ("keyword", "identifier", "operator")
        if is_word and (found := _WORD.match(encoded[start:end].decode(errors="replace"))):
            words.append((found[1] or found[0]).replace('""', '"').lower())
    return words
