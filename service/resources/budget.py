"""One request's budget of time, size and memory."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from service.errors import ServiceError
from service.limits import KIB, MIB, Deadline, Limits
from service.resources.execution import RestartAsBatch, RestartInProcess, RestartInThread, thread_state
from service.resources.ledger import POLL_SECONDS, Ledger, Reservation, Resource

# Low estimates, so that nothing that fits is rejected. A job process is also measured, and charged the larger amount.
BYTES_PER_CELL = 24
BYTES_PER_RESPONSE_ITEM = 200
COPIES_OF_RESPONSE_BYTES = 3
# A request that needs less than this is not entered in the ledger.
UNRESERVED_BYTES = 256 * KIB
# So few cells or response items take less memory than the request itself.
MAX_UNRESERVED_COUNT = 100
HEAVY_BODY_BYTES = MIB
# Arrow needs no parsing, so a job process would cost more than the work on a body of a few MiB.
ARROW_BYTES_PER_TEXT_BYTE = 4


class Size(NamedTuple):
    body_bytes: int
    cells: int
    response_items: int
    memory_bytes: int


# A few milliseconds of work.
MAX_INLINE_SIZE = Size(body_bytes=768 * KIB, cells=50_000, response_items=3000, memory_bytes=8 * MIB)
MAX_INLINE_SECONDS = 0.01
# Above it a request is heavy, and takes a slot.
MAX_LIGHT_SIZE = Size(body_bytes=HEAVY_BODY_BYTES - 1, cells=500_000, response_items=500_000, memory_bytes=256 * MIB)
# Above it a request runs in a job process: one call of a parser or serializer would hold the GIL for over 10 ms.
MAX_THREAD_SIZE = MAX_LIGHT_SIZE._replace(response_items=30_000, memory_bytes=64 * MIB)


class RequestBudget:
    """What a request has declared that it will allocate. This class checks `limits`; subclasses also get the memory.

    Operations call a `reserve_` method before they allocate. Any of them may wait, or raise `over_limit`, `busy` or
    `Restart`.
    """

    _body_bytes = _decoded_bytes = _cells = _response_items = _response_bytes = _other_bytes = 0
    _background_thread: threading.Thread | None = None

    def __init__(self, limits: Limits, actor: str = "", deadline: Deadline | None = None) -> None:
        self.limits, self.actor = limits, actor
        self.deadline = deadline or Deadline(limits.work_seconds)

    @property
    def memory_bytes(self) -> int:
        return (
            self._cells * BYTES_PER_CELL
            + self._response_items * BYTES_PER_RESPONSE_ITEM
            + self._response_bytes * COPIES_OF_RESPONSE_BYTES
            + self._decoded_bytes
            + self._other_bytes
        )

    def reserve_memory(self, byte_count: int) -> None:
        """Reserve `byte_count` more bytes until the request ends."""
        self._other_bytes += int(byte_count)
        self._acquire_memory()

    def reserve_cells(self, count: int) -> None:
        """Reserve memory to work on `count` numbers. The largest count applies, so a loop may repeat the call."""
        if count > self._cells and count > MAX_UNRESERVED_COUNT:
            self._cells = int(count)
            self._acquire_memory()

    def reserve_response_items(self, count: int, what: str) -> None:
        """Reserve memory for `count` of `what` ("neighbors in the response"). The largest count applies."""
        if count > self._response_items:
            self.limits.check("response_items", count, what)
            self._response_items = int(count)
            if count > MAX_UNRESERVED_COUNT:
                self._acquire_memory()

    def reserve_response_bytes(self, byte_count: int) -> None:
        """Reserve memory for `byte_count` more bytes of stored values in the response."""
        self._response_bytes += int(byte_count)
        Limits.check(self.limits, "decoded_bytes", self._response_bytes, "bytes of stored values in the response")
        self._acquire_memory()

    def reserve_body(self, byte_count: int, memory_factor: int, *, is_arrow: bool = False) -> None:
        """Reserve memory to parse a body. From here on, a table size that passes `limits.check` is reserved too."""
        self.limits = _ReservingLimits.wrap(self.limits, self)
        self._body_bytes = byte_count // ARROW_BYTES_PER_TEXT_BYTE if is_arrow else byte_count
        self.reserve_memory(byte_count * memory_factor)

    def reserve_decoded_bytes(self, byte_count: int) -> None:
        """Reserve memory for a decoded table. The largest size applies."""
        if byte_count > self._decoded_bytes:
            self._decoded_bytes = int(byte_count)
            self._acquire_memory()

    def run_optional(self, task: Callable[[], None]) -> None:
        """Run a task after a commit, before the response. The response is the same if the task lacks resources."""
        with suppress(ServiceError, MemoryError):
            task()

    def run_in_background(self, task: Callable[[], None]) -> None:
        """Run a request's last task. A large request responds meanwhile, and keeps its memory until the task ends."""
        if not self._is_larger_than(MAX_THREAD_SIZE):
            task()
            return
        self._background_thread = threading.Thread(target=task, name="background")
        self._background_thread.start()

    def wait_for_background_task(self) -> None:
        if self._background_thread:
            self._background_thread.join()

    def _is_larger_than(self, size: Size) -> bool:
        return (
            self._body_bytes > size.body_bytes
            or self._cells > size.cells
            or self._response_items > size.response_items
            or self.memory_bytes > size.memory_bytes
        )

    def _acquire_memory(self) -> None:
        """Make `memory_bytes` available."""


class _ReservingLimits(Limits):
    """The decoders check a table's size before they allocate it, which is also the moment to reserve it."""

    _budget: RequestBudget

    @classmethod
    def wrap(cls, limits: Limits, budget: RequestBudget) -> Limits:
        wrapper = object.__new__(cls)
        vars(wrapper).update(vars(limits), _budget=budget)
        return wrapper

    def check(self, limit: str, amount: int, what: str) -> None:
        super().check(limit, amount, what)
        if limit == "cells":
            self._budget.reserve_cells(amount)
        elif limit == "decoded_bytes":
            self._budget.reserve_decoded_bytes(amount)

    def reserve_memory(self, byte_count: int) -> None:
        self._budget.reserve_memory(byte_count)


class InlineDeadline(Deadline):
    """Moves work that lasts too long off the event loop."""

    __slots__ = ()

    def check(self) -> None:
        super().check()
        if self.seconds - self.get_remaining_seconds() > MAX_INLINE_SECONDS:
            raise RestartInThread


class InlineBudget(RequestBudget):
    """For the event loop, which runs one request at a time, and so needs no reservation."""

    def _acquire_memory(self) -> None:
        if self._is_larger_than(MAX_INLINE_SIZE):
            raise RestartInThread


class ThreadBudget(RequestBudget):
    """Waits for memory in the ledger. Call `release` when the request ends."""

    def __init__(self, limits: Limits, actor: str, ledger: Ledger, *, has_batch_slot: bool = True) -> None:
        super().__init__(limits, actor)
        self._has_batch_slot = has_batch_slot
        self._ledger, self._reservation = ledger, Reservation(ledger, Resource.MEMORY)
        self._lock = threading.Lock()
        # From the request's start: requests that first wait for one cache file must not time out one after another.
        self._queue_timeout = Deadline(ledger.queue_seconds)

    @contextmanager
    def exclude_sizes(self) -> Iterator[None]:
        """Keep what the block reserves from making the request heavy. Its memory stays reserved."""
        sizes = self._cells, self._response_items, self._decoded_bytes, self._other_bytes
        try:
            yield
        finally:
            self._cells, self._response_items, self._decoded_bytes, self._other_bytes = sizes

    def release(self) -> None:
        if self._background_thread:
            threading.Thread(target=self._release_after_task, name="background").start()
        else:
            self._reservation.release()

    def _release_after_task(self) -> None:
        self.wait_for_background_task()
        self._reservation.release()

    def _acquire_memory(self) -> None:
        if thread_state.restartable_budget:
            if self._is_larger_than(MAX_THREAD_SIZE):
                raise RestartInProcess(self.memory_bytes, is_heavy=self._is_larger_than(MAX_LIGHT_SIZE))
            if not self._has_batch_slot and self._is_larger_than(MAX_INLINE_SIZE):
                raise RestartAsBatch
        with self._lock:
            amount = self.memory_bytes
            if amount <= UNRESERVED_BYTES or self._reservation.try_grow(amount):
                return
            with self._ledger.count_as_queued():
                while not self._reservation.try_grow(amount) and self._queue_timeout.get_remaining_seconds() > 0:
                    self.deadline.check()
                    time.sleep(POLL_SECONDS)
            self._reservation.grow(amount)
