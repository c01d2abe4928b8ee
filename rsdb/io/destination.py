"""Where output goes: a pipe that may close, or a file that is replaced whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from rsdb.errors import Error


class Destination:
    """Takes text as UTF-8, whatever the locale. Once its reader has gone it is `closed`, and takes no more."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.is_terminal = stream.isatty()
        self.closed = False

    def write(self, text: str) -> None:
        if self.closed:
            return
        try:
            rest = memoryview(text.encode())
            while rest:  # An unbuffered stream may take only a part.
                rest = rest[self.stream.write(rest) :]
            self.stream.flush()
        except BrokenPipeError:
            self.closed = True
            # Python flushes again as it exits, and would complain then.
            with open(os.devnull, "wb") as nowhere, suppress(OSError):
                os.dup2(nowhere.fileno(), self.stream.fileno())


def checked(output: str | os.PathLike[str] | None, databases: Iterable[str | os.PathLike[str]]) -> Path | None:
    """Return the file that `output` names, or None for standard output. Refuse a file that is one of `databases`."""
    path = None if output is None or str(output) == "-" else Path(output).expanduser()
    if path and path.exists() and any(os.path.exists(database) and path.samefile(database) for database in databases):
        raise Error(f'The output "{output}" is the database itself. Name another file.')
    return path


@contextmanager
def opened(path: Path | None) -> Iterator[Destination]:
    """Open a file, or standard output. The file gets its new content only if the block ends without an error."""
    try:
        if path is None:
            sys.stdout.flush()
            yield Destination(sys.stdout.buffer)
        elif path.exists() and not path.is_file():  # A device or a named pipe cannot be replaced.
            with path.open("wb") as stream:
                yield Destination(stream)
        else:
            with _replacing(path.resolve()) as stream:
                yield Destination(stream)
    except OSError as error:
        where = f'"{path}"' if path else "standard output"
        raise Error(f"Cannot write to {where}: {error.strerror or error}.") from error


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    draft = path.with_name(f".rsdb-{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
