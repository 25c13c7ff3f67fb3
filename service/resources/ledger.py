"""What the requests of all workers have reserved: memory, spool space and job processes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from service.errors import LimitExceededError, UnavailableError
from service.resources.counters import SharedCounters

# Heavy requests leave the rest of the memory budget to light ones.
HEAVY_MEMORY_SHARE = 7 / 8
POLL_SECONDS = 0.005


class Resource(IntEnum):
    MEMORY = 0
    SPOOL = 1
    JOBS = 2
    QUEUE = 3
    # Only a change in this count matters: it shows that the queue is advancing.
    FINISHED_JOBS = 4
    # Jobs that hold memory while they wait for more. Two of them could wait for each other.
    GROWING_JOBS = 5


_UNITS_AND_VARIABLES = {
    Resource.MEMORY: ("bytes of memory", "SCALEKEEPER_MAX_MEMORY_BYTES"),
    Resource.SPOOL: ("bytes of spool space", "SCALEKEEPER_MAX_SPOOL_BYTES"),
    Resource.JOBS: ("slots for heavy requests", "SCALEKEEPER_MAX_HEAVY_REQUESTS"),
}


class Ledger:
    def __init__(self, memory_bytes: int, spool_bytes: int, job_count: int, queue_seconds: float) -> None:
        self.capacities = {Resource.MEMORY: memory_bytes, Resource.SPOOL: spool_bytes, Resource.JOBS: job_count}
        self.capacities[Resource.GROWING_JOBS] = 1
        self.queue_seconds = queue_seconds
        self.counters = SharedCounters(len(Resource))
        self._lock = threading.Lock()

    def get_request_limit(self, resource: Resource) -> int:
        """Return the most that one request may reserve."""
        return int(self.capacities[resource] * (HEAVY_MEMORY_SHARE if resource is Resource.MEMORY else 1))

    def check_fits(self, resource: Resource, amount: int) -> None:
        """Raise `over_limit` if a request could not reserve `amount` even on an idle server."""
        if amount > (limit := self.get_request_limit(resource)):
            units, variable = _UNITS_AND_VARIABLES[resource]
            raise LimitExceededError(
                "over_limit",
                f"The request needs at least {amount:,} {units}, which is over the limit of {limit:,}. "
                f"Send fewer rows at a time, or raise {variable} on the server.",
            )

    def add(self, resource: Resource, amount: int) -> None:
        with self._lock:
            self.counters.row[resource] += amount

    def clear_row(self, index: int) -> None:
        """Release what a worker that has exited had reserved."""
        for resource in Resource:
            self.counters.get_row(index)[resource] = 0

    @contextmanager
    def count_as_queued(self) -> Iterator[None]:
        self.add(Resource.QUEUE, 1)
        try:
            yield
        finally:
            self.add(Resource.QUEUE, -1)


class Reservation:
    """The `amount` of one resource that one request holds."""

    def __init__(self, ledger: Ledger, resource: Resource) -> None:
        self._ledger, self._resource, self.amount = ledger, resource, 0

    def try_grow(self, amount: int, *, is_heavy: bool = False) -> bool:
        """Raise the reservation to `amount` if that much is free. Raise `over_limit` if it never can be."""
        if amount <= self.amount:
            return True
        ledger, resource = self._ledger, self._resource
        ledger.check_fits(resource, amount)
        capacity = ledger.get_request_limit(resource) if is_heavy else ledger.capacities[resource]
        if ledger.counters.get_total(resource) + amount - self.amount > capacity:
            return False
        # Write first and read second: of two workers that race, at least one sees the other's amount.
        ledger.add(resource, amount - self.amount)
        if ledger.counters.get_total(resource) > capacity:
            ledger.add(resource, self.amount - amount)
            return False
        self.amount = amount
        return True

    def grow(self, amount: int, *, is_heavy: bool = False) -> None:
        """Raise the reservation to `amount` without waiting, or raise `busy`."""
        if not self.try_grow(amount, is_heavy=is_heavy):
            units, variable = _UNITS_AND_VARIABLES[self._resource]
            raise UnavailableError(
                "busy",
                f"The request needs {amount:,} of the server's {self._ledger.capacities[self._resource]:,} {units}, "
                f"and other requests hold too many. Send it again shortly, or raise {variable} on the server.",
            )

    def release(self) -> None:
        if self.amount:
            self._ledger.add(self._resource, -self.amount)
            self.amount = 0
