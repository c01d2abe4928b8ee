"""How threads and tasks share a database. One call runs at a time, and one transaction may write at a time."""

import threading

from rsdb.db.connections import Channel, Transaction
from rsdb.errors import ConflictError


class Locks:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.call = threading.RLock()
        """It is held throughout each call, and let go while a call waits."""
        self._released = threading.Condition(self.call)
        self._writer: Transaction | None = None

    def wait_for_writer(self) -> None:
        """Wait until no other thread or task has a transaction open."""
        if self._is_free():
            return
        assert self._writer and self._writer.owner
        if self._writer.owner.thread is threading.current_thread():  # To wait would stop the event loop.
            raise ConflictError(
                "Another asyncio task has a transaction open, and a transaction belongs to the task that began it.\n"
                "Do not await inside a transaction, or guard the transactions with an asyncio.Lock."
            )
        if not self._released.wait_for(self._is_free, min(self.timeout, threading.TIMEOUT_MAX)):
            raise ConflictError(
                f"Another thread has kept a transaction open for {self.timeout:g} s.\n"
                "End it sooner, or connect with a longer timeout."
            )

    def hold_writer(self, transaction: Transaction) -> None:
        self._writer = transaction

    def release_writer(self, transaction: Transaction) -> None:
        with self.call:
            if self._writer is transaction:
                self._writer = None
                self._released.notify_all()

    def pause(self, seconds: float) -> None:
        """Sleep, and let other threads' calls run meanwhile."""
        self._released.wait(seconds)

    def _is_free(self) -> bool:
        owner = self._writer and self._writer.owner
        return not owner or owner.is_current or owner.has_ended


def run_callbacks(channel: Channel) -> None:
    """Call all that are due, in order, whatever one of them raises. The first exception is raised at the end."""
    if channel.is_calling_back:
        return
    errors = []
    try:
        channel.is_calling_back = True
        while channel.callbacks:
            try:
                channel.callbacks.popleft()()
            except Exception as error:
                errors.append(error)
    finally:
        channel.is_calling_back = False
    if errors:
        errors[0].add_note("This was raised by a callback. The write that it was told of is committed.")
        raise errors[0]
