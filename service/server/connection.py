"""One client connection: the order of its requests, flow control, timeouts and cancellation.

uvicorn takes this class as its `http` protocol. Its own protocol has no timeout for a head, a body or a reader, and
cannot respond to a truncated upload.
"""

import asyncio
import logging
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from service.server.dispatcher import Dispatcher
from service.server.exchange import CLOSE_TIMEOUT_SECONDS, Exchange
from service.server.parser import RequestParser

log = logging.getLogger(__name__)

# Longer than a load balancer's usual 60 s, so that it never reuses a connection that is closing.
KEEP_ALIVE_SECONDS = 75
CHECK_SECONDS = 0.5
HALF_CLOSED_CHECK_SECONDS = 0.05
RESPONSE_PREFIX = b"HTTP/1.1 "


class HttpConnection(asyncio.Protocol):
    def __init__(self, config: Any, server_state: Any, **_: Any) -> None:
        self._dispatcher: Dispatcher = config.app.dispatcher
        self._connections, self._loop = server_state.connections, asyncio.get_running_loop()
        self.limits = limits = self._dispatcher.gateway.context.limits
        self.upload_seconds = max(limits.work_seconds, limits.silence_seconds)
        self.is_stopping = self.is_half_closed = self._is_lost = self._is_prefix_sent = False
        # Whether the first of `_requests` is scheduled or running, and whether its response has begun.
        self._is_busy = self._is_responding = False
        self._task: asyncio.Task[None] | None = None
        self._activity = asyncio.Event()
        # `_blocked_bytes` is the size of the write that the transport is still holding, or 0.
        self._written_bytes = self._sent_bytes = self._last_write_bytes = self._blocked_bytes = 0
        self._active_at = self._responded_at = self._sent_at = self._between_requests_at = time.monotonic()

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        self._parser = RequestParser(self._dispatcher.spool_space, (transport.get_extra_info("peername") or ("",))[0])
        self._requests = self._parser.requests
        self._timer = self._loop.call_later(CHECK_SECONDS, self._check_timeouts)
        self._connections.add(self)

    def data_received(self, data: bytes) -> None:
        self._active_at = time.monotonic()
        self._parser.feed(data)
        if self._task:
            self._activity.set()
        else:
            self._schedule_request()
        if (requests := self._requests) and (len(requests) > 1 or ((body := requests[0].body) and body.should_flush())):
            self.transport.pause_reading()

    def eof_received(self) -> bool:
        self.is_half_closed = True
        self._parser.stop()
        self._activity.set()
        self._timer.cancel()
        self._timer = self._loop.call_later(HALF_CLOSED_CHECK_SECONDS, self._check_timeouts)
        return bool(self._requests)

    def connection_lost(self, _error: Exception | None) -> None:
        self._is_lost = True
        self._timer.cancel()
        self._parser.stop()
        self.resume_writing()
        if self._task:
            self._task.cancel()
        else:
            self._release()

    def pause_writing(self) -> None:
        self._blocked_bytes = self._last_write_bytes
        self._dispatcher.spool_space.buffered_bytes += self._blocked_bytes

    def resume_writing(self) -> None:
        self._dispatcher.spool_space.buffered_bytes -= self._blocked_bytes
        self._blocked_bytes = 0
        self._activity.set()
        self._schedule_request()

    def shutdown(self) -> None:
        """Close after the current request. uvicorn calls this when the worker stops."""
        self.is_stopping = True
        if self._is_idle():
            self.transport.close()

    def resume_reading(self) -> None:
        if len(self._requests) <= 1 and not self.is_half_closed:
            self.transport.resume_reading()

    def begin_response(self, head: bytes) -> bytes:
        """Return the part of a response's head that has not been sent."""
        self._is_responding, self._responded_at = True, time.monotonic()
        return head.removeprefix(RESPONSE_PREFIX) if self._is_prefix_sent else head

    def write(self, parts: list[bytes]) -> None:
        if not self.transport.is_closing():
            self._last_write_bytes = sum(map(len, parts))
            self._written_bytes += self._last_write_bytes
            self.transport.writelines(parts)

    async def wait_for_activity(self, timeout_seconds: float | None = None) -> bool:
        """Wait until data arrives or can be written. Return False on a timeout."""
        self._activity.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                return await self._activity.wait()
        return False

    async def wait_until_writable(self) -> None:
        while self._blocked_bytes:
            await self.wait_for_activity()

    def _schedule_request(self) -> None:
        if self._requests and not (self._is_busy or self._blocked_bytes):
            self._is_busy = True
            self._dispatcher.rounds.add(self._start_request, self._requests[0].get_body_bytes())

    def _start_request(self) -> Callable[[], None] | None:
        if self.transport.is_closing():
            return None
        try:
            exchange = Exchange(self, self._dispatcher, self._requests[0])
            if parts := exchange.try_inline():
                return partial(self._end_request, parts)
        except Exception as fault:
            self._abort_on_fault(fault)
            return None
        # The task may respond at once, which must not precede its log line.
        return partial(self._start_task, exchange)

    def _start_task(self, exchange: Exchange) -> None:
        # Eager, so that a cancellation cannot skip the coroutine's `finally`.
        self._task = asyncio.Task(exchange.serve(), loop=self._loop, eager_start=True)
        self._task.add_done_callback(self._end_task)

    def _end_task(self, task: asyncio.Task[None]) -> None:
        self._task = None
        if not task.cancelled() and (fault := task.exception()):
            self._abort_on_fault(fault)
        if self._is_lost:
            self._release()
        else:
            self._end_request()

    def _end_request(self, unsent_parts: list[bytes] | None = None) -> None:
        if unsent_parts:
            self.write(unsent_parts)
        self._is_busy = self._is_responding = self._is_prefix_sent = False
        keep_alive = self._requests.popleft().keep_alive
        if self._requests and keep_alive:
            self._schedule_request()
        elif not keep_alive or self.is_half_closed or self.is_stopping:
            self.transport.close()
        self.resume_reading()

    def _abort_on_fault(self, fault: BaseException) -> None:
        log.error("fault outside the application", exc_info=fault)
        self.transport.abort()

    def _release(self) -> None:
        self._connections.discard(self)
        for request in self._requests:
            if request.body:
                request.body.close()

    def _is_idle(self) -> bool:
        """Return whether the connection is kept alive between requests. A new connection is not idle."""
        return bool(self._written_bytes) and not (self._requests or self._parser.unparsed_bytes)

    def _check_timeouts(self) -> None:
        """Enforce the timeouts that no coroutine waits on: those of a reader, a head and an idle connection."""
        now, silence_seconds = time.monotonic(), self.limits.silence_seconds
        interval = HALF_CLOSED_CHECK_SECONDS if self.is_half_closed else CHECK_SECONDS
        self._timer = self._loop.call_later(interval, self._check_timeouts)
        unsent_bytes = self.transport.get_write_buffer_size()
        if not unsent_bytes or self._written_bytes - unsent_bytes > self._sent_bytes:
            self._sent_bytes, self._sent_at = self._written_bytes - unsent_bytes, now
        if self._requests or not self._parser.unparsed_bytes:
            self._between_requests_at = now
        if self._requests or unsent_bytes:
            self._active_at = now
        if unsent_bytes:
            is_overdue = now - self._responded_at > 3 * self.limits.work_seconds + silence_seconds
            if is_overdue or now - self._sent_at > silence_seconds:
                self.transport.abort()
        elif not self._requests:
            timeout_seconds = KEEP_ALIVE_SECONDS if self._is_idle() else silence_seconds
            is_overdue = now - self._between_requests_at > self.upload_seconds
            if is_overdue or now - self._active_at > (CLOSE_TIMEOUT_SECONDS if self.is_stopping else timeout_seconds):
                self.transport.close()
        elif self.is_half_closed and not self._is_responding:
            self._detect_disconnect()

    def _detect_disconnect(self) -> None:
        """Tell a closed socket from one that only stopped sending: it resets on the first bytes of the response."""
        if not self._is_prefix_sent:
            self._is_prefix_sent = True
            self.write([RESPONSE_PREFIX])
        elif self.transport.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.transport.abort()
