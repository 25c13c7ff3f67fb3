"""Run a received request on the event loop, in a thread or in a job process, whichever is the cheapest that suits."""

import asyncio
import time
from functools import cache

from service.api.admission import Admission
from service.api.gateway import Gateway, Outcome
from service.jobs.pool import JobPool
from service.resources.budget import MAX_INLINE_SECONDS, InlineBudget, InlineDeadline, ThreadBudget
from service.resources.execution import Restart, RestartAsBatch, RestartInProcess, thread_state
from service.resources.spool import SMALL_STEP_BYTES, Spool, SpoolSpace
from service.resources.threads import close_spool, run_in_thread
from service.role import Role
from service.server.rounds import BATCH_BYTES, Rounds

MAX_RUNNING_BATCHES = 2
# A batch that runs for longer is mostly a search or a wait, which releases the GIL, so the next one starts.
BATCH_SLOT_SECONDS = 1.0
MAX_INLINE_SHAPES = 4096


class Dispatcher:
    """One for each worker. A request runs inline only if the last one of its shape was quick."""

    def __init__(self, gateway: Gateway, spool_space: SpoolSpace, jobs: JobPool, max_requests: int) -> None:
        self.gateway, self.spool_space, self.jobs = gateway, spool_space, jobs
        self.rounds = Rounds()
        self.request_slots = asyncio.Semaphore(max_requests)
        self._batch_slots = asyncio.Semaphore(MAX_RUNNING_BATCHES)
        self._limits = gateway.context.limits
        self._inline_shapes: set[int] = set()

    def try_inline(self, admission: Admission, body: Spool) -> Outcome | None:
        """Return the request's outcome, or None if it may block the event loop."""
        shape = _get_shape(admission, body)
        if shape not in self._inline_shapes or admission.error or body.file:
            return None
        # Wall time, since reading the CPU time is a system call. The next run in a thread corrects a wrong discard.
        deadline, started = InlineDeadline(self._limits.work_seconds), time.monotonic()
        try:
            return self.gateway.handle(admission, body, InlineBudget(self._limits, admission.caller.actor, deadline))
        except Restart:
            return None
        finally:
            if time.monotonic() - started > MAX_INLINE_SECONDS:
                self._inline_shapes.discard(shape)

    async def run(self, admission: Admission, body: Spool) -> tuple[Outcome, Spool | None]:
        """Return the outcome, and the response's body if that is spooled."""
        if admission.error:
            raise admission.error
        result: Outcome | Restart = RestartAsBatch()
        if body.size < BATCH_BYTES or body.file:
            result = self.try_inline(admission, body) or await self._run_in_thread(admission, body)
        if isinstance(result, RestartAsBatch):
            result = await self._run_batch(admission, body)
        if isinstance(result, RestartInProcess):
            outcome, spool = await self.jobs.run(admission, body, result)
            if outcome.error_code != "database_unavailable" or admission.route.role is Role.WRITE:
                return outcome, spool
            # In an outage only the worker still holds the version.
            if spool:
                close_spool(spool)
            result = await self._run_batch(admission, body, may_restart=False)
        assert isinstance(result, Outcome)
        return await self._spool_response(result)

    async def _run_batch(self, admission: Admission, body: Spool, *, may_restart: bool = True) -> Outcome | Restart:
        await self._batch_slots.acquire()
        release_slot = cache(self._batch_slots.release)  # Only the first call releases.
        timer = asyncio.get_running_loop().call_later(BATCH_SLOT_SECONDS, release_slot)
        try:
            # Yield with the slot held, so that other batches queue and small requests run between them.
            await asyncio.sleep(0)
            return self.try_inline(admission, body) or await self._run_in_thread(admission, body, True, may_restart)
        finally:
            timer.cancel()
            release_slot()

    async def _run_in_thread(
        self, admission: Admission, body: Spool, has_batch_slot: bool = False, may_restart: bool = True
    ) -> Outcome | Restart:
        budget = ThreadBudget(self._limits, admission.caller.actor, self.gateway.ledger, has_batch_slot=has_batch_slot)
        future = asyncio.get_running_loop().run_in_executor(None, self._handle, admission, body, budget, may_restart)
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            budget.deadline.cancel()
            # A change that was committed all the same must be logged as such.
            if isinstance(result := await future, Outcome) and not result.error_code:
                return result.drop_body()
            raise

    def _handle(self, admission: Admission, body: Spool, budget: ThreadBudget, may_restart: bool) -> Outcome | Restart:
        thread_state.restartable_budget, started = budget if may_restart else None, time.thread_time()
        try:
            outcome = self.gateway.handle(admission, body, budget)
        except Restart as restart:
            # The traceback's frames would hold the decoded table while the request queues.
            return restart.with_traceback(None)
        finally:
            thread_state.restartable_budget = None
            budget.release()
        is_quick = time.thread_time() - started < MAX_INLINE_SECONDS / 2
        if is_quick and not outcome.error_code and admission.route.role is not Role.WRITE:
            if len(self._inline_shapes) >= MAX_INLINE_SHAPES:
                self._inline_shapes.clear()
            self._inline_shapes.add(_get_shape(admission, body))
        return outcome

    async def _spool_response(self, outcome: Outcome) -> tuple[Outcome, Spool | None]:
        """Move a body that the worker's buffers have no room for to disk, in case the client reads slowly."""
        content = outcome.response.body
        if len(content) < SMALL_STEP_BYTES or self.spool_space.has_room(len(content)):
            return outcome, None
        spool = Spool(self.spool_space)
        spool.append(content)
        try:
            await run_in_thread(spool.flush)
        except BaseException:
            close_spool(spool)
            raise
        return outcome.drop_body(), spool


def _get_shape(admission: Admission, body: Spool) -> int:
    """Return a hash that requests of about the same cost share."""
    environ = admission.environ
    return hash(
        (environ["PATH_INFO"], environ.get("QUERY_STRING"), environ.get("CONTENT_TYPE"), body.size.bit_length())
    )
