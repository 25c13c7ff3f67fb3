"""The processes that run heavy requests, and the fork server that starts them.

A job process has its own GIL, can be killed at any moment, and returns all its memory when it exits.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

from service.api.body import ReceivedBody
from service.api.gateway import Gateway
from service.errors import UnavailableError
from service.jobs.messages import GRANTED, LENGTH, REFUSED, Commit, Fallback, Idle, Reserve, Respond
from service.limits import MIB, Limits
from service.resources.allocators import release_free_memory
from service.resources.budget import RequestBudget
from service.resources.execution import thread_state
from service.resources.machine import measure_anonymous_bytes
from service.resources.spool import read_spooled
from service.role import Role

NICENESS = 5
# A process that keeps more than this after a request exits, since no reservation covers it.
MAX_IDLE_BYTES = 48 * MIB


class ForkServer:
    """A single-threaded copy of the worker. Forking the worker itself would copy locks that its threads hold."""

    def __init__(self, gateway: Gateway, inherited_sockets: Iterable[Any]) -> None:
        self._socket, child_socket = socket.socketpair()
        self.pid = os.fork()
        if not self.pid:
            try:
                for each in (self._socket, *inherited_sockets):
                    each.close()
                _run_fork_server(child_socket, gateway)
            finally:
                os._exit(0)
        child_socket.close()

    def start_job_process(self) -> socket.socket:
        """Return a socket to a new process, which first sends its pid."""
        worker_socket, job_socket = socket.socketpair()
        with job_socket:
            socket.send_fds(self._socket, [b"\0"], [job_socket.fileno()])
        worker_socket.setblocking(False)
        return worker_socket

    def is_alive(self) -> bool:
        with suppress(ChildProcessError):
            return not os.waitpid(self.pid, os.WNOHANG)[0]
        return False


def _run_fork_server(control: socket.socket, gateway: Gateway) -> None:
    # A signal to the whole process group must leave it to the worker to finish the requests in flight.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    control.settimeout(1)
    try:
        while True:
            multiprocessing.active_children()  # Reaps those that have exited.
            with suppress(TimeoutError):
                _, descriptors, _, _ = socket.recv_fds(control, 1, 1)
                if not descriptors:
                    return
                with socket.socket(fileno=descriptors[0]) as channel, suppress(OSError):
                    multiprocessing.get_context("fork").Process(
                        target=_run_job, args=(control, channel, gateway)
                    ).start()
    finally:
        for process in multiprocessing.active_children():
            process.kill()


def _run_job(control: socket.socket, channel: socket.socket, gateway: Gateway) -> None:
    try:
        control.close()
        os.nice(NICENESS)
        with suppress(OSError):  # If memory runs out all the same, the kernel kills this process before any worker.
            Path("/proc/self/oom_score_adj").write_text("1000")
        baseline_bytes = measure_anonymous_bytes(os.getpid())
        gateway.context.start_maintenance()
        _send_message(channel, os.getpid())
        while _run_request(channel, gateway):
            if measure_anonymous_bytes(os.getpid()) - baseline_bytes > MAX_IDLE_BYTES:
                gc.collect()
                release_free_memory()
                if measure_anonymous_bytes(os.getpid()) - baseline_bytes > MAX_IDLE_BYTES:
                    return
            _send_message(channel, Idle())
    finally:
        # The worker logs the failure. A traceback on standard error could quote training rows.
        os._exit(0)


def _run_request(channel: socket.socket, gateway: Gateway) -> bool:
    """Return False if the worker has closed the channel."""
    marker, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    if not marker:
        return False
    with channel.makefile("rb") as reader:
        environ, caller, reserved_bytes, size, file_bytes = pickle.load(reader)
        descriptor = descriptors[0] if descriptors else None
        body = ReceivedBody(read_spooled(descriptor, file_bytes, [reader.read(size - file_bytes)]))
    if descriptor is not None:
        os.close(descriptor)
    admission = gateway.admit(environ, caller=caller)
    budget = _JobBudget(gateway.context.limits, caller.actor, channel, reserved_bytes)
    thread_state.restartable_budget, thread_state.on_commit = budget, budget.announce_commit
    outcome = gateway.handle(admission, body, budget)
    if budget.optional_task:
        _send_message(channel, Fallback(outcome))
        budget.optional_task()
    thread_state.restartable_budget = thread_state.on_commit = None
    budget.detach()
    content = outcome.response.body
    _send_message(channel, Respond(outcome.drop_body(), len(content)))
    channel.sendall(content)
    # The task refers to the budget, and that cycle would keep its arrays until the next garbage collection.
    budget.optional_task = None
    budget.wait_for_background_task()
    if admission.route.role is Role.WRITE:
        # Now, the checkpoint's page cache reuses the memory that the request has just freed.
        release_free_memory()
        gateway.context.empty_wal()
    return True


class _JobBudget(RequestBudget):
    """Asks the worker for memory. It defers `optional_task` until the response is known."""

    optional_task: Callable[[], None] | None = None

    def __init__(self, limits: Limits, actor: str, channel: socket.socket, reserved_bytes: float) -> None:
        super().__init__(limits, actor)
        self._channel, self._reserved_bytes, self._lock = channel, reserved_bytes, threading.Lock()

    def run_optional(self, task: Callable[[], None]) -> None:
        self.optional_task = partial(super().run_optional, task)

    def announce_commit(self) -> None:
        with self._lock:
            _send_message(self._channel, Commit())

    def exclude_sizes(self) -> AbstractContextManager[None]:
        return nullcontext()

    def detach(self) -> None:
        """Stop using the channel, which the response is about to take."""
        with self._lock:
            self._reserved_bytes = float("inf")

    def _acquire_memory(self) -> None:
        with self._lock:
            if (amount := self.memory_bytes) > self._reserved_bytes:
                _send_message(self._channel, Reserve(amount, may_wait=thread_state.restartable_budget is not None))
                if (reply := self._channel.recv(1)) == REFUSED:
                    raise UnavailableError(
                        "busy", f"The request needs {amount:,} bytes of memory. Send it again shortly."
                    )
                if reply != GRANTED:
                    os._exit(0)  # The worker is about to kill this process, and may run the request again.
                self._reserved_bytes = amount


def _send_message(channel: socket.socket, message: Any) -> None:
    content = pickle.dumps(message)
    channel.sendall(LENGTH.pack(len(content)) + content)
