"""What a user's statement may do, as far as its text tells. Whatever is unclear counts as a write to anything."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, takewhile

import duckdb

from rsdb.db.session import Session
from rsdb.db.sql_text import folded
from rsdb.db.tables import Column
from rsdb.state import views
from rsdb.state.model_state import ModelState
from rsdb.triggers.memo import Surroundings

_PASSIVE = {"ANALYZE", "ATTACH", "CALL", "DETACH", "EXPORT", "LOAD", "PREPARE", "SET", "TRANSACTION", "VACUUM"}
_WRITING = {"insert", "update", "delete", "merge", "truncate"}
_BEFORE_TARGET = {"into", "update", "truncate", "copy", "table", "view", "exists", "schema", "sequence", "to", "on"}
_OPENINGS = (
    ("insert", "into"),
    ("insert", "or", "replace", "into"),
    ("insert", "or", "ignore", "into"),
    ("update",),
    ("delete", "from"),
)
_VIEW_ENDING = re.compile("|".join(f"_{part}" for part in views.COLUMNS), re.IGNORECASE)
_MAY_BE_COMPOUND = re.compile("returning|conflict|replace|with", re.IGNORECASE)
_MAY_READ = re.compile(r"\b(select|from|using|table)\b", re.IGNORECASE)
_WHERE_AS_NAME = re.compile(r'"where"|\.\s*where\b', re.IGNORECASE)
_WORD = re.compile(r'"((?:[^"]|"")+)"|[\w$]+|[^\w\s]')
_OTHER = ""  # Stands for a constant, or any token that is no plain word.


@dataclass
class Statement:
    session: Session
    parsed: duckdb.Statement

    @cached_property
    def kind(self) -> str:
        return self.parsed.type.name

    @cached_property
    def words(self) -> list[str]:
        """Its keywords, names and punctuation, unquoted and folded. For EXECUTE, they are the prepared statement's."""
        words = list(_words(self.parsed.query))
        if self.kind == "EXECUTE":
            query = t"SELECT statement FROM duckdb_prepared_statements() WHERE lower(name) = lower({words[1]})"
            for (prepared,) in self.session.rows(query):
                return list(_words(prepared))
        return words

    @cached_property
    def may_write(self) -> bool:
        if self.kind == "PRAGMA":
            return not {"import", "copy", "import_database", "copy_database"}.isdisjoint(self.words[:2])
        if self.kind == "EXPLAIN":
            return not {"analyze", "analyse"}.isdisjoint(self.words)
        return self._has_nested_write if self.kind == "SELECT" else self.kind not in _PASSIVE

    @property
    def may_change_connection(self) -> bool:
        """Whether it may set something, or make or drop a temporary object."""
        return self.kind not in ("SELECT", "INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY")

    @property
    def makes_local_state(self) -> bool:
        """Whether it makes a temporary object or a variable, which only its own connection has."""
        return self.kind in ("CREATE", "SET") and not {"temp", "temporary", "variable"}.isdisjoint(self.words[:6])

    @cached_property
    def target(self) -> tuple[str, ...] | None:
        """The folded parts of the table's name, if this is an INSERT, UPDATE or DELETE that writes to no other."""
        if self.kind not in ("INSERT", "UPDATE", "DELETE") or self._has_nested_write:
            return None
        words = [*islice(_words(self.parsed.query), 10), *[_OTHER] * 2]
        for opening in _OPENINGS:
            if tuple(words[: len(opening)]) == opening:
                parts, at = [words[len(opening)]], len(opening) + 1
                while words[at] == "." and len(parts) < 3:
                    parts, at = [*parts, words[at + 1]], at + 2
                return tuple(parts) if all(parts) and words[at] != "." and "only" not in parts else None
        return None

    @property
    def only_inserts(self) -> bool:
        return self.kind == "INSERT" and not (self._may_be_compound and {"conflict", "replace"} & set(self.words))

    @property
    def may_read_tables(self) -> bool:
        """Whether it may read any table or view but the one that it writes to."""
        return self.target is None or len(_MAY_READ.findall(self.parsed.query)) > (self.kind == "DELETE")

    def table_in(self, catalog: str) -> tuple[str, str] | None:
        """Return the folded schema and name of the one table that it writes to, if names are resolved as usual."""
        *qualifiers, name = self.target or (_OTHER,)
        if qualifiers == [folded(catalog)]:  # That could also be the name of a schema.
            return None
        if len(qualifiers) == 2 and qualifiers[0] == folded(catalog):
            del qualifiers[0]
        schema = ".".join(qualifiers) or "main"
        return (schema, name) if name and schema != "_rsdb" else None

    def can_return(self, key: Column) -> bool:
        """Whether a `RETURNING` clause can be added, and would give every key that the statement touches."""
        if self._may_be_compound and "returning" in self.words:
            return False
        if self.kind == "DELETE" or self.only_inserts:
            return True
        # The old value of a key that changes is not returned. A key with a default may be a generated column.
        if not key.in_primary_key and (self.kind == "INSERT" or key.default is not None):
            return False
        if "set" not in self.words:
            return True
        if _WHERE_AS_NAME.search(self.parsed.query):
            return False
        assignments = _before_where(self.words[self.words.index("set") :])
        return "=" in assignments and folded(key.name) not in assignments

    def with_returning(self, columns: str) -> str:
        query = self.parsed.query
        if ";" in query:
            tokens = reversed(duckdb.tokenize(query))
            encoded = query.encode()
            ends = takewhile(lambda token: token[1].name == "comment" or encoded.startswith(b";", token[0]), tokens)
            query = encoded[: min((start for start, _ in ends), default=len(encoded))].decode()
        return f"{query}\nRETURNING {columns}"

    def writes_elsewhere(self, surroundings: Surroundings) -> bool:
        """Whether its target is in an attached database."""
        if not surroundings.attached:
            return False
        words = [word.lower() for word in self.words if word]
        targets = {
            words[at]
            for at in range(1, len(words))
            if words[at - 1] in _BEFORE_TARGET or words[at - 2 : at] == ["delete", "from"]
            if words[at - 1] == "to" or words[at + 1 : at + 2] == ["."]
        }
        is_default = surroundings.is_attached_in_use and self.session.catalog.lower() not in targets
        return is_default or not targets.isdisjoint(surroundings.attached)

    @cached_property
    def may_name_a_view(self) -> bool:
        return self.kind == "EXECUTE" or (self.kind != "DROP" and bool(_VIEW_ENDING.search(self.parsed.query)))

    def models_read(self, states: Iterable[ModelState]) -> list[ModelState]:
        """Return the models whose views it names."""
        if not self.may_name_a_view:
            return []
        parts = (word.rpartition("_") for word in self.words)
        names = {model for model, _, part in parts if part in views.COLUMNS}
        return [state for state in states if folded(state.definition.name) in names]

    @cached_property
    def _may_be_compound(self) -> bool:
        """A quick test that spares a long list of values the split into words."""
        return bool(_MAY_BE_COMPOUND.search(self.parsed.query))

    @property
    def _has_nested_write(self) -> bool:
        return self._may_be_compound and _has_nested_write(self.words)


def parse(session: Session, sql: str) -> list[Statement]:
    return [Statement(session, parsed) for parsed in session.connection.extract_statements(sql)]


def only_reads(statement: duckdb.Statement) -> bool:
    return statement.type.name == "SELECT" and not _has_nested_write(_words(statement.query))


def _has_nested_write(words: Iterable[str]) -> bool:
    """Look for one as in `WITH gone AS (DELETE ...) SELECT`."""
    return any(before in ("(", ")") and word in _WRITING for before, word in pairwise(words))


def _before_where(words: list[str]) -> list[str]:
    depth = 0
    for at, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if word == "where" and depth == 0:
            return words[:at]
    return words


def _words(sql: str) -> Iterator[str]:
    encoded, tokens = sql.encode(), duckdb.tokenize(sql)
    for (start, kind), end in zip(tokens, [*(start for start, _ in tokens[1:]), None], strict=False):
        if kind.name != "comment":
            is_word = kind.name in ("keyword", "identifier", "operator")
            found = is_word and _WORD.fullmatch(encoded[start:end].decode(errors="replace").strip())
            yield folded((found[1] or found[0]).replace('""', '"')) if found else _OTHER
