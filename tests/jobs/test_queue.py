"""The order and the timeouts of the queue for job processes."""

import asyncio

import pytest

from service.errors import ServiceError
from service.jobs.queue import JobQueue
from service.resources.ledger import Ledger, Resource


def run_jobs(jobs, queue_seconds, work_seconds=60):
    """Run (seconds, memory_bytes, is_heavy) jobs on one slot. Return each one's index or error code, as they end."""
    ledger, results = Ledger(800, 0, 1, queue_seconds), []
    queue = JobQueue(ledger, work_seconds)

    async def run_job(index, seconds, memory_bytes, is_heavy):
        try:
            with (await queue.admit(memory_bytes, is_heavy=is_heavy))[1]:
                await asyncio.sleep(seconds)
            results.append(index)
        except ServiceError as error:
            results.append(error.code)

    async def run_all():
        await asyncio.gather(*(run_job(index, *job) for index, job in enumerate(jobs)))

    asyncio.run(run_all())
    assert not any(ledger.counters.get_total(each) for each in (Resource.MEMORY, Resource.JOBS, Resource.QUEUE))
    return results


def test_job_queue_that_advances_outlasts_queue_limit():
    assert run_jobs([(0.02, 100, True)] * 30, queue_seconds=0.4) == list(range(30))


@pytest.mark.parametrize("blocked_job", [(0, 1, True), (0, 600, False)], ids=["slot", "memory"])
def test_job_queue_that_stalls_is_busy(blocked_job):
    assert run_jobs([(0.4, 600, True), blocked_job], queue_seconds=0.02) == ["busy", 0]


def test_job_queue_that_stalls_times_out_all_waiters_together():
    assert run_jobs([(0.4, 1, True)] * 20, queue_seconds=0.05) == [*["busy"] * 19, 0]


def test_job_queue_light_jobs_need_no_heavy_slot():
    results = run_jobs([(0.4, 100, True), *[(0.03, 100, False)] * 5], queue_seconds=0.01)
    assert results == [1, 2, 3, 4, 5, 0]


def test_job_queue_light_job_is_busy_at_work_limit():
    assert run_jobs([(0.3, 1, False)] * 3, queue_seconds=0.01, work_seconds=0.02) == ["busy", 0, 1]


def test_job_queue_rejects_job_that_never_fits():
    assert run_jobs([(0, 701, True)], queue_seconds=60) == ["over_limit"]
