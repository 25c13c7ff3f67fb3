"""The wait of a worker's requests for a job process and its memory."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext

from service.errors import UnavailableError
from service.resources.ledger import POLL_SECONDS, Ledger, Reservation, Resource

MAX_LIGHT_JOBS = 2


class JobQueue:
    """Heavy requests share the slots of all workers. Light ones have their own, so they never wait for a heavy one."""

    def __init__(self, ledger: Ledger, work_seconds: float) -> None:
        self._ledger, self._max_wait_seconds = ledger, max(work_seconds, ledger.queue_seconds)
        self._light_slots = asyncio.Semaphore(MAX_LIGHT_JOBS)
        # Heavy requests reserve in order of arrival, so that smaller ones cannot starve a large one.
        self._heavy_lock = asyncio.Lock()
        self._finished_count = self._advanced_at = 0.0

    async def admit(self, memory_bytes: int, *, is_heavy: bool) -> tuple[Reservation, ExitStack]:
        """Return the memory's reservation, and a stack that releases it and the slot."""
        self._ledger.check_fits(Resource.MEMORY, memory_bytes)
        memory = Reservation(self._ledger, Resource.MEMORY)
        with ExitStack() as stack:
            stack.callback(memory.release)
            if is_heavy:
                slot = Reservation(self._ledger, Resource.JOBS)
                stack.callback(slot.release)
                await self._wait_for_heavy_slot(slot, memory, memory_bytes)
            else:
                await self._wait_for_light_slot()
                stack.callback(self._light_slots.release)
                await self._wait_for_memory(memory, memory_bytes)
            stack.callback(self._ledger.add, Resource.FINISHED_JOBS, 1)
            return memory, stack.pop_all()

    async def grow_memory(self, memory: Reservation, amount: int, *, may_wait: bool) -> bool:
        """Return whether a running job now has `amount`. It waits only if it may, and no other job is waiting."""
        if memory.try_grow(amount, is_heavy=True):
            return True
        turn = Reservation(self._ledger, Resource.GROWING_JOBS)
        if not (may_wait and turn.try_grow(1)):
            return False
        try:
            await self._wait_for_memory(memory, amount)
        finally:
            turn.release()
        return True

    async def _wait_for_memory(self, memory: Reservation, amount: int) -> None:
        await self._retry_while_busy(lambda: memory.grow(amount, is_heavy=True))

    async def _wait_for_light_slot(self) -> None:
        try:
            with self._ledger.count_as_queued():
                await asyncio.wait_for(self._light_slots.acquire(), self._max_wait_seconds)
        except TimeoutError:
            detail = f"The request waited {self._max_wait_seconds:g} s for a job process. Send it again shortly."
            raise UnavailableError("busy", detail) from None

    async def _wait_for_heavy_slot(self, slot: Reservation, memory: Reservation, amount: int) -> None:
        def reserve_both() -> None:
            if self._ledger.counters.get_total(Resource.GROWING_JOBS):
                raise UnavailableError("busy", "An earlier request is waiting for memory. Send this one again shortly.")
            slot.grow(1)
            try:
                memory.grow(amount, is_heavy=True)
            except UnavailableError:
                slot.release()
                raise

        await self._retry_while_busy(reserve_both, self._heavy_lock)

    async def _retry_while_busy(self, reserve: Callable[[], None], lock: asyncio.Lock | None = None) -> None:
        """Call `reserve` until it succeeds. Raise its `busy` once no job has finished for the queue limit.

        The wait for `lock` needs no timeout: the requests that arrived earlier time out earlier.
        """
        arrived_at = time.monotonic()
        with self._ledger.count_as_queued():
            async with lock or nullcontext():
                while True:
                    try:
                        return reserve()
                    except UnavailableError:
                        expires_at = max(arrived_at, self._update_advanced_at()) + self._ledger.queue_seconds
                        if time.monotonic() > min(expires_at, arrived_at + self._max_wait_seconds):
                            raise
                    await asyncio.sleep(POLL_SECONDS)

    def _update_advanced_at(self) -> float:
        """Return when this worker last saw that a job of any worker had finished."""
        if self._finished_count != (count := self._ledger.counters.get_total(Resource.FINISHED_JOBS)):
            self._finished_count, self._advanced_at = count, time.monotonic()
        return self._advanced_at
