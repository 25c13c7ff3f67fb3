"""Where a request runs: on the event loop, in a thread, or in a job process.

The server starts a request in the cheapest of the three. Code that finds it unsuitable raises `Restart`, and the server
runs the request again from the start in the next. A request therefore has no side effect before `forbid_restarts`.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol


class Restart(BaseException):
    """Not an `Exception`, so that no handler below the server catches it."""


class RestartInThread(Restart):
    """The request would block the event loop."""


class RestartAsBatch(Restart):
    """The request has a small body but much work, of which a worker runs only a little at once."""


class RestartInProcess(Restart):
    """The request needs `memory_bytes`, which is too much for a thread of a worker. If `is_heavy`, also a slot."""

    def __init__(self, memory_bytes: int, *, is_heavy: bool) -> None:
        self.memory_bytes, self.is_heavy = memory_bytes, is_heavy


class RestartableBudget(Protocol):
    def exclude_sizes(self) -> AbstractContextManager[None]: ...


class _ThreadState(threading.local):
    is_event_loop = False
    # The files checked since the current round began. Its requests arrived earlier, so one check serves them all.
    checked_files: set[object] | None = None
    # The budget of the request that this thread runs, for as long as that request may be restarted.
    restartable_budget: RestartableBudget | None = None
    # Set in a job process, which the worker restarts by killing it. That is safe until a commit.
    on_commit: Callable[[], None] | None = None


thread_state = _ThreadState()


def require_thread() -> None:
    """Leave the event loop. Call it before any wait: for the database, a file lock, or another thread."""
    if thread_state.is_event_loop:
        raise RestartInThread


def forbid_restarts() -> None:
    """Finish the request in the current thread. Call it before a side effect, such as a write transaction."""
    require_thread()
    thread_state.restartable_budget = None


def announce_commit() -> None:
    """Call it before a commit. In a job process, the worker then frees the upload and never restarts the request."""
    if thread_state.on_commit:
        thread_state.on_commit()


@contextmanager
def suspend_restarts() -> Iterator[None]:
    """Finish the block in the current thread. For work that other requests wait for, such as a cache rebuild."""
    require_thread()
    budget, thread_state.restartable_budget = thread_state.restartable_budget, None
    try:
        with budget.exclude_sizes() if budget else nullcontext():
            yield
    finally:
        thread_state.restartable_budget = budget
