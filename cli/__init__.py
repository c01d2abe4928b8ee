"""The `rsdb` command.

Each section of the help is one module, in which a command is a function under `@command`. `base` runs it and reports
its failure, `location` opens its database, and `options` and `settings` hold the flags that commands share.
"""

from . import decide, maintain, read, reduce, start, write  # noqa: F401
from .base import main

__all__ = ["main"]
