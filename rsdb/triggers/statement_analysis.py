"""What a user's statement may do, as far as its text tells. Whatever is unclear counts as a write to anything."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, NamedTuple

import duckdb

from rsdb.db.session import Session
from rsdb.db.sql_text import folded
from rsdb.db.tables import Column
from rsdb.state import views
from rsdb.state.model_state import ModelState
from rsdb.triggers.memo import Surroundings

_PASSIVE = {"ANALYZE", "ATTACH", "CALL", "DETACH", "EXPORT", "LOAD", "PREPARE", "SET", "TRANSACTION", "VACUUM"}
_WRITING = {"insert", "update", "delete", "merge", "truncate"}
_BEFORE_TARGET = {"into", "update", "truncate", "copy", "table", "view", "exists", "schema", "sequence", "to"}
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
_NUMBERED_PARAMETER = re.compile(r"[?$]\s*[\d/-]")
_LOGICAL = {"and", "between", "in", "not", "or"}
_WORD = re.compile(r'"((?:[^"]|"")+)"|[\w$\x80-\U0010ffff]+|[^\w\s]')  # DuckDB takes all but ASCII for letters.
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
        words = [token.word for token in self._tokens]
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

    def may_call(self, macros: Iterable[str]) -> bool:
        query = self.parsed.query.lower()
        return any(macro in query for macro in macros)

    @property
    def likely_writes_few(self) -> bool:
        """Whether it lists its rows, or picks them by one equality."""
        query = self.parsed.query
        return len(query) < 2_000 and not self.may_read_tables and (self.kind == "INSERT" or self.words[-2:-1] == ["="])

    def table_in(self, catalog: str) -> tuple[str, str] | None:
        """Return the folded schema and name of the one table that it writes to, if names are resolved as usual."""
        *qualifiers, name = self.target or (_OTHER,)
        if qualifiers == [folded(catalog)]:  # That could also be the name of a schema.
            return None
        if len(qualifiers) == 2 and qualifiers[0] == folded(catalog):
            del qualifiers[0]
        schema = ".".join(qualifiers) or "main"
        return (schema, name) if name and schema != "_rsdb" else None

    def with_returning(self, columns: str) -> str | None:
        """Return an INSERT or DELETE with a RETURNING clause, if that would give every key that it touches.

        An UPDATE or upsert gets none, because DuckDB would then delete and insert each row, which foreign keys refuse.
        """
        if not (self.kind == "DELETE" or self.only_inserts) or (self._may_be_compound and "returning" in self.words):
            return None
        end = self._tokens[-1].end if ";" in self.parsed.query else None
        return f"{self.parsed.query.encode()[:end].decode()}\nRETURNING {columns}"

    def key_condition(self, key: Column, parameters: Any) -> tuple[str, Any] | None:
        """Return a condition on the key alone that holds for all the rows of an UPDATE, along with its parameters.

        It gives the same rows after the update as before. A key with a default may be generated from other columns.
        """
        if self.kind != "UPDATE" or self.may_read_tables or (key.default is not None and not key.in_primary_key):
            return None
        tokens, name = self._tokens, folded(key.name)
        outside = [at for at, token in enumerate(tokens) if token.depth == 0 and token.kind == "keyword"]
        keywords = [tokens[at].word for at in outside]
        if keywords.count("where") != 1:
            return None
        where = outside[keywords.index("where")]
        if any(token.word == name or token[:2] == (_OTHER, "identifier") for token in tokens[:where]):
            return None
        later = keywords[keywords.index("where") :]
        is_conjunction = "and" in later and {"or", "between", "case"}.isdisjoint(later)
        end = outside[keywords.index("and", keywords.index("where"))] if is_conjunction else len(tokens)
        condition = tokens[where + 1 : end]
        if {token.word for token in condition if not token.is_constant_or_operator} != {name}:
            return None
        text = self.parsed.query.encode()[condition[0].start : condition[-1].end].decode()
        first, count = self.words[:where].count("?"), sum(token.word == "?" for token in condition)
        if "#" in text or ":" in text or not self._takes_in_order(parameters):  # `#2` is the second column.
            return None
        return text, parameters[first : first + count] if count else None

    def writes_elsewhere(self, surroundings: Surroundings) -> bool:
        """Whether its target is in an attached database."""
        if not surroundings.attached:
            return False
        words = [word.lower() for word in self.words if word]
        before = _BEFORE_TARGET | ({"on"} if {"index", "trigger", "comment"} & set(words[:5]) else set())
        targets = {
            words[at]
            for at in range(1, len(words))
            if words[at - 1] in before or words[at - 2 : at] == ["delete", "from"]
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

    def _takes_in_order(self, parameters: Any) -> bool:
        """Whether each parameter is a bare `?`, so that those of one clause can be found by counting."""
        marks = self.words.count("?")
        is_counted = isinstance(parameters, list) and len(parameters) == marks if marks else not parameters
        return is_counted and not _NUMBERED_PARAMETER.search(self.parsed.query)

    @cached_property
    def _tokens(self) -> list[_Token]:
        return list(_tokens(self.parsed.query))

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


class _Token(NamedTuple):
    word: str
    kind: str
    start: int
    end: int
    """These count the bytes of the query. The token's end includes the space after it."""
    depth: int
    """The number of brackets around it."""

    @property
    def is_constant_or_operator(self) -> bool:
        return self.kind in ("numeric_const", "string_const", "operator") or (
            self.kind == "keyword" and self.word in _LOGICAL
        )


def _tokens(sql: str) -> Iterator[_Token]:
    """Split a statement, leaving out its comments and its closing semicolons."""
    encoded, tokens, depth = sql.encode(), duckdb.tokenize(sql), 0
    for (start, kind), end in zip(tokens, [*(start for start, _ in tokens[1:]), len(encoded)], strict=False):
        is_word = kind.name in ("keyword", "identifier", "operator")
        found = is_word and _WORD.fullmatch(encoded[start:end].decode(errors="replace").strip())
        text = found[0] if found else _OTHER
        depth -= text in (")", "]", "}")
        if kind.name != "comment" and text != ";":
            yield _Token(
                folded(text[1:-1].replace('""', '"') if text[:1] == '"' else text), kind.name, start, end, depth
            )
        depth += text in ("(", "[", "{")


def _words(sql: str) -> Iterator[str]:
    return (token.word for token in _tokens(sql))
