"""Tables on standard output or in a file, in any format, a batch of rows at a time."""

from rsdb.output.writer import FORMATS, Writer, opened, write

__all__ = ["FORMATS", "Writer", "opened", "write"]
