"""gunicorn's configuration, and each worker's start and stop."""

import asyncio
import gc
import logging
import math
import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ClassVar

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from uvicorn_worker import UvicornWorker

from service.api.gateway import Gateway
from service.jobs.pool import JobPool
from service.jobs.process import ForkServer
from service.logs import JsonHandler
from service.resources.counters import MAX_ROWS
from service.resources.execution import thread_state
from service.resources.machine import get_scratch_directory
from service.resources.spool import SpoolSpace
from service.server.connection import HttpConnection
from service.server.dispatcher import Dispatcher
from service.settings import Settings

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)
PARENT_CHECK_SECONDS = 0.5
# How long a busy thread keeps the GIL from the event loop. Python's default is 5 ms.
SWITCH_SECONDS = 0.0005
MAX_OPEN_FILES = 65_536


class Worker(UvicornWorker):
    CONFIG_KWARGS: ClassVar[dict[str, Any]] = {
        "loop": "uvloop",
        "http": HttpConnection,
        "ws": "none",
        "lifespan": "on",
        "interface": "asgi3",
        "log_level": "warning",
    }


class WorkerApplication:
    """The ASGI application. It handles only the lifespan: `HttpConnection` passes requests to `dispatcher`."""

    dispatcher: Dispatcher

    def __init__(self, gateway: Gateway, settings: Settings) -> None:
        self.gateway, self._settings, self._master_pid = gateway, settings, os.getpid()

    def prepare_worker(self, worker: Any) -> None:
        """Start the fork server while the worker still has one thread."""
        space = SpoolSpace(self._settings.data_dir, self.gateway.ledger)
        jobs = JobPool(self.gateway, space, ForkServer(self.gateway, worker.sockets))
        self.dispatcher = Dispatcher(self.gateway, space, jobs, self._settings.max_connections)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    async def __call__(self, _scope: Any, receive: Any, send: Any) -> None:
        await receive()
        loop = asyncio.get_running_loop()
        # Threads start on demand. With one for each request, none waits for another that the database has blocked.
        loop.set_default_executor(ThreadPoolExecutor(self._settings.max_connections + 1))
        # asyncio's own handler would log the exception's message, which may quote data.
        loop.set_exception_handler(lambda _, context: log.error("event loop fault", exc_info=context.get("exception")))
        # gunicorn asks for a quick shutdown with SIGQUIT, which uvicorn ignores.
        loop.add_signal_handler(signal.SIGQUIT, os._exit, 0)
        thread_state.is_event_loop = True
        sys.setswitchinterval(SWITCH_SECONDS)
        self.gateway.context.start_maintenance()
        self.gateway.access.tokens.start_watching()
        watchdog = asyncio.create_task(self._stop_if_orphaned())
        await send({"type": "lifespan.startup.complete"})
        await receive()
        watchdog.cancel()
        await self.dispatcher.jobs.wait_for_background_tasks()
        self.gateway.metrics.set_worker_stopped()
        await send({"type": "lifespan.shutdown.complete"})

    async def _stop_if_orphaned(self) -> None:
        """Stop as on SIGTERM once the master or the fork server has died."""
        while os.getppid() == self._master_pid and self.dispatcher.jobs.fork_server.is_alive():
            await asyncio.sleep(PARENT_CHECK_SECONDS)
        signal.raise_signal(signal.SIGTERM)


class Server(BaseApplication):
    def __init__(self, gateway: Gateway, settings: Settings, host: str, port: int, worker_count: int) -> None:
        self._gateway, self._application = gateway, WorkerApplication(gateway, settings)
        self._options = {
            "bind": f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}",
            "workers": worker_count,
            "worker_class": Worker,
            "timeout": math.ceil(max(120, settings.limits.work_seconds)),
            "graceful_timeout": math.ceil(settings.limits.work_seconds + settings.limits.silence_seconds),
            "preload_app": True,
            "control_socket_disable": True,
            "worker_tmp_dir": get_scratch_directory(),
            "umask": 0o077,
            "logger_class": JsonLogger,
            "pre_fork": lambda arbiter, worker: self._assign_row(arbiter, worker),
            "post_worker_init": lambda worker: self._application.prepare_worker(worker),
            "child_exit": lambda _arbiter, worker: self._release_row(worker),
        }
        super().__init__()

    def load_config(self) -> None:
        for key, value in self._options.items():
            self.cfg.set(key, value)

    def load(self) -> WorkerApplication:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            target = MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(MAX_OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, target), hard))
        os.register_at_fork(after_in_parent=lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS))
        # Frozen objects are never scanned, so the workers go on sharing their pages.
        gc.freeze()
        return self._application

    def _assign_row(self, arbiter: Any, worker: Any) -> None:
        used_rows = {each.counter_row for each in arbiter.WORKERS.values()}
        worker.counter_row = min(set(range(1, MAX_ROWS)) - used_rows)
        self._gateway.ledger.counters.select_row(worker.counter_row)
        self._gateway.metrics.counters.select_row(worker.counter_row)
        # Until the worker has its own handlers it would lose these signals, and delay a shutdown.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)

    def _release_row(self, worker: Any) -> None:
        self._gateway.ledger.clear_row(worker.counter_row)
        self._gateway.metrics.count_worker_exit(worker.counter_row)


class JsonLogger(Logger):
    def setup(self, cfg: Any) -> None:
        logging.basicConfig(handlers=[JsonHandler()], level=logging.WARNING, force=True)
        logging.captureWarnings(True)
        self.loglevel = logging.INFO
        self.error_log.setLevel(self.loglevel)
        self.error_log.handlers = [JsonHandler()]
