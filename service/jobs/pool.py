"""A worker's job processes, and the memory that they really use."""

import asyncio
from contextlib import ExitStack, suppress

from service.api.admission import Admission
from service.api.gateway import Gateway, Outcome
from service.errors import ServiceError, UnavailableError
from service.jobs.handle import JobHandle
from service.jobs.messages import GRANTED, REFUSED, Commit, Fallback, Respond
from service.jobs.process import ForkServer
from service.jobs.queue import JobQueue
from service.limits import Deadline
from service.resources.execution import RestartInProcess
from service.resources.ledger import Reservation, Resource
from service.resources.machine import measure_anonymous_bytes
from service.resources.spool import Spool, SpoolSpace
from service.resources.threads import close_spool, run_in_thread

MONITOR_SECONDS = 0.02
# A job process has this long after the work limit to stop by itself.
KILL_DELAY_SECONDS = 2.0
IDLE_SECONDS = 30.0
# No reservation covers an idle process.
MAX_IDLE_PROCESSES = 2
MAX_ATTEMPTS = 10
# A process that outgrew its reservation was probably not at its peak.
RESTART_MEMORY_FACTOR = 1.25


class JobPool:
    def __init__(self, gateway: Gateway, spool_space: SpoolSpace, fork_server: ForkServer) -> None:
        self.fork_server, self._gateway, self._space = fork_server, gateway, spool_space
        self._queue = JobQueue(gateway.ledger, gateway.context.limits.work_seconds)
        self._idle: list[JobHandle] = []
        self._finishing: set[asyncio.Task[None]] = set()

    async def run(self, admission: Admission, body: Spool, restart: RestartInProcess) -> tuple[Outcome, Spool | None]:
        """Run the request in a job process, and return its outcome with the response's body.

        A job that needs more memory than is free releases what it holds, and queues again for the larger amount.
        """
        for _ in range(MAX_ATTEMPTS):
            try:
                return await self._run_attempt(admission, body, restart)
            except RestartInProcess as larger:
                restart = larger
        raise UnavailableError("busy", "Other requests hold the memory that this one needs. Send it again shortly.")

    async def wait_for_background_tasks(self) -> None:
        await asyncio.gather(*self._finishing)

    async def _run_attempt(
        self, admission: Admission, body: Spool, restart: RestartInProcess
    ) -> tuple[Outcome, Spool | None]:
        memory, reservations = await self._queue.admit(restart.memory_bytes, is_heavy=restart.is_heavy)
        process, response_body, has_responded = None, Spool(self._space), False
        try:
            process = await self._get_process()
            process.is_committing, process.fallback = False, None
            await process.send_request(admission, body, memory.amount)
            message = await self._wait_for_response(process, body, memory, restart.is_heavy)
            while (remaining := message.body_bytes - response_body.size) > 0:
                response_body.append(await process.receive_bytes(min(remaining, self._space.get_step_bytes())))
                if response_body.should_flush():
                    await run_in_thread(response_body.flush)
            has_responded = True
            return message.outcome, response_body
        except OSError:
            if process and process.needed_bytes and not process.is_committing:
                raise RestartInProcess(process.needed_bytes, is_heavy=restart.is_heavy) from None
            self._gateway.metrics.count_killed_job()
            if process and process.fallback:
                return process.fallback, None
            if process and process.is_committing:
                detail = "The request was killed, and may have stored its result. Repeat it to find out."
                raise UnavailableError("busy", detail) from None
            if process and process.error:
                raise process.error from None
            raise UnavailableError(
                "busy", "The process that ran the request was killed, probably for lack of memory. Send it again."
            ) from None
        finally:
            task = asyncio.create_task(self._finish_job(process, has_responded, reservations))
            self._finishing.add(task)
            task.add_done_callback(self._finishing.discard)
            if not has_responded:
                close_spool(response_body)

    async def _get_process(self) -> JobHandle:
        while self._idle:
            process = self._idle.pop()
            process.idle_timer.cancel()
            if process.is_alive():
                return process
            process.channel.close()
        process = JobHandle(self.fork_server.start_job_process())
        try:
            process.pid = await process.receive_message()
        except BaseException:
            process.channel.close()
            raise
        return process

    async def _wait_for_response(self, process: JobHandle, body: Spool, memory: Reservation, is_heavy: bool) -> Respond:
        monitor = asyncio.create_task(self._monitor_process(process, memory, is_heavy))
        try:
            while not isinstance(message := await process.receive_message(), Respond):
                if isinstance(message, Commit):
                    process.is_committing = True
                    close_spool(body)
                elif isinstance(message, Fallback):
                    process.fallback = message.outcome
                elif process.is_committing:
                    # What follows a commit is optional, so the job itself handles a refusal.
                    fits = message.memory_bytes <= self._gateway.ledger.get_request_limit(Resource.MEMORY)
                    is_granted = fits and memory.try_grow(message.memory_bytes, is_heavy=True)
                    process.channel.send(GRANTED if is_granted else REFUSED)
                elif await self._queue.grow_memory(memory, message.memory_bytes, may_wait=message.may_wait):
                    process.channel.send(GRANTED)
                else:
                    raise RestartInProcess(message.memory_bytes, is_heavy=is_heavy)
            return message
        finally:
            monitor.cancel()

    async def _monitor_process(self, process: JobHandle, memory: Reservation, is_heavy: bool) -> None:
        """Charge the request for what its process really uses. Kill the process if that or its time runs out."""
        baseline_bytes = measure_anonymous_bytes(self.fork_server.pid)
        deadline = Deadline(self._gateway.context.limits.work_seconds)
        try:
            while True:
                await asyncio.sleep(MONITOR_SECONDS)
                used_bytes = measure_anonymous_bytes(process.pid) - baseline_bytes
                memory.grow(used_bytes, is_heavy=is_heavy)
                if deadline.get_remaining_seconds() < -KILL_DELAY_SECONDS:
                    deadline.check()
        except ServiceError as error:
            if error.code == "busy":
                limit = self._gateway.ledger.get_request_limit(Resource.MEMORY)
                process.needed_bytes = min(int(used_bytes * RESTART_MEMORY_FACTOR), limit)
            process.kill(error)

    async def _finish_job(self, process: JobHandle | None, has_responded: bool, reservations: ExitStack) -> None:
        """Release the reservations once the process has finished its background task, or has exited."""
        with reservations:
            if process and has_responded:
                with suppress(OSError):
                    async with asyncio.timeout(self._gateway.context.limits.work_seconds):
                        await process.receive_message()
                    if len(self._idle) < MAX_IDLE_PROCESSES:
                        loop = asyncio.get_running_loop()
                        process.idle_timer = loop.call_later(IDLE_SECONDS, self._close_idle_process, process)
                        self._idle.append(process)
                        return
            if process:
                process.kill()
                await process.wait_for_exit()

    def _close_idle_process(self, process: JobHandle) -> None:
        self._idle.remove(process)
        process.channel.close()
