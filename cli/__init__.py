"""The `rsdb` command.

A command is a function under `@command`, in one of the modules imported here. `base` runs it,
`location` opens its database, and `options` holds the arguments and flags that commands share.
"""

# ruff: noqa: F401
from . import (
    decisions,
    demo,
    presenting,
    reading,
    reducts,
    starting,
    status,
    streaming,
    upkeep,
    writing,
)
from .base import main

__all__ = ["main"]
