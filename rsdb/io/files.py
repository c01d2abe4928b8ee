"""Paths and standard input as bytes and text, gzipped or not."""

import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsdb.errors import Error
from rsdb.io.options import flag

BLOCK = 8 << 20  # Characters read at a time.
SAMPLE = 64 << 10  # Characters that a text's layout is told from.
FEW = 16 << 10  # Below this many characters, Python is done before Arrow's kernels are imported.


@dataclass(frozen=True)
class File:
    path: str
    name: str
    suffix: str
    encoding: str | None

    @classmethod
    def at(cls, path: str | os.PathLike[str], encoding: str | None) -> File:
        path = os.fspath(path)
        name = "standard input" if path == "-" else f'"{path}"'
        return cls(os.path.expanduser(path), name, Path(path.lower().removesuffix(".gz")).suffix, encoding)

    @contextmanager
    def binary(self) -> Iterator[Any]:
        """The bytes, unpacked. A failure to read or decode them inside the block becomes an Error."""
        try:
            # A pipe gets a reader of its own: Python cannot exit while a thread waits in that of sys.stdin.
            with open(sys.stdin.fileno() if self.path == "-" else self.path, "rb", closefd=self.path != "-") as stream:
                yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise Error(f"Cannot unpack {self.name}: it is cut short or damaged. Fetch it again.") from error
        except OSError as error:
            raise Error(f"Cannot read {self.name}: {error.strerror or error}.") from error
        except UnicodeError as error:
            raise self.not_text() from error

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        with self.binary() as stream:
            yield io.TextIOWrapper(stream, encoding=self.codec)

    @property
    def codec(self) -> str:
        name = codecs.lookup(self.encoding or "utf-8").name
        return "utf-8-sig" if name == "utf-8" else name

    def not_text(self, reason: str = "it is binary or in another encoding") -> Error:
        return Error(
            f"Cannot read {self.name} as {self.encoding or 'UTF-8'} text: {reason}.\n"
            f"Name the encoding, as in {flag('encoding', 'cp1252')}, gbk or utf-16, "
            "or save it again as CSV, JSON, Parquet, xlsx or ARFF."
        )

    def sample(self) -> str:
        """The first whole lines."""
        with self.text() as stream:
            text = stream.read(SAMPLE)
            self.check_text(text)
            # A table may be so wide that the sample ends in its header.
            return text + "".join(stream.readline() for _ in range(3))

    def check_text(self, start: str) -> None:
        if "\0" in start:
            raise self.not_text("it has NUL characters, as binary and UTF-16 files do")


@contextmanager
def rereadable(file: File) -> Iterator[File]:
    """The file itself, or a temporary copy of what a pipe holds."""
    if file.path != "-" and os.path.isfile(file.path):
        yield file
        return
    with ExitStack() as stack:
        with file.binary() as stream:
            path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="rsdb-")), "rows")
            with open(path, "wb") as copy:
                shutil.copyfileobj(stream, copy)
        yield File(path, file.name, file.suffix, file.encoding)


def blocks(stream: io.TextIOBase) -> Iterator[tuple[str, bool]]:
    """Yield blocks of whole lines, each with whether it is the last. The last is long enough to hold any footer."""
    block = stream.read(BLOCK) + stream.readline()
    while len(ahead := stream.read(SAMPLE)) == SAMPLE:
        yield block, False
        block = ahead + stream.read(BLOCK) + stream.readline()
    yield block + ahead, True
