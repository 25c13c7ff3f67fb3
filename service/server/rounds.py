"""Start the requests that arrive in one iteration of the event loop together."""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import batched

from service.logs import buffer_lines
from service.resources.execution import thread_state

# Returns the function that sends the response or, if the request could not run inline, starts its task.
type Starter = Callable[[], Callable[[], None] | None]

MAX_ROUND_SIZE = 16
# Requests with a body of this size are batches. All at once they would starve one-row requests.
BATCH_BYTES = 16 * 1024


class Rounds:
    """Runs the requests, writes their log lines at once, then sends their responses.

    A system call between two requests evicts the interpreter from the CPU's caches, which costs a fifth of a request.
    """

    def __init__(self) -> None:
        self._starters: list[Starter] = []
        self._batch_starters: deque[Starter] = deque()

    def add(self, starter: Starter, body_bytes: int) -> None:
        if not (self._starters or self._batch_starters):
            asyncio.get_running_loop().call_soon(self._run)
        (self._starters if body_bytes < BATCH_BYTES else self._batch_starters).append(starter)

    def _run(self) -> None:
        """Start every small request, and the oldest batch."""
        groups = list(batched(self._starters, MAX_ROUND_SIZE, strict=False))
        self._starters = []
        if self._batch_starters:
            groups.append((self._batch_starters.popleft(),))
            if self._batch_starters:
                asyncio.get_running_loop().call_soon(self._run)
        for group in groups:
            thread_state.checked_files = set()
            with buffer_lines():
                senders = [start() for start in group]
            thread_state.checked_files = None
            for send in filter(None, senders):
                send()
