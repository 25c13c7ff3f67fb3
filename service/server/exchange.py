"""One request on a connection, from its head to the last byte of its response."""

import asyncio
import os
import time
from contextlib import nullcontext
from email.utils import formatdate
from functools import lru_cache
from typing import TYPE_CHECKING

from service.api.gateway import Outcome
from service.api.response import STATUS_LINES
from service.errors import ParseError, ServiceError
from service.resources.spool import SMALL_STEP_BYTES, Spool
from service.resources.threads import close_spool, run_in_thread
from service.role import Role
from service.server.dispatcher import Dispatcher
from service.server.parser import HttpRequest
from service.server.rounds import BATCH_BYTES

if TYPE_CHECKING:
    from service.server.connection import HttpConnection

# How long a closing connection waits for more input.
CLOSE_TIMEOUT_SECONDS = 2.0


class Exchange:
    def __init__(self, connection: HttpConnection, dispatcher: Dispatcher, request: HttpRequest) -> None:
        assert request.body
        self._connection, self._dispatcher, self._request, self._body = connection, dispatcher, request, request.body
        self._admission = dispatcher.gateway.admit(request.environ, request.error)
        # A chunked body has no length in its head, so `_receive_body` must check it.
        self._has_length = "HTTP_TRANSFER_ENCODING" not in request.environ

    def try_inline(self) -> list[bytes] | None:
        """Return the whole response, or None if the request needs `serve`."""
        is_received = self._has_length and self._request.is_complete
        if is_received and (outcome := self._dispatcher.try_inline(self._admission, self._body)):
            self._body.close()
            return self._format_response(outcome, len(outcome.response.body))
        return None

    async def serve(self) -> None:
        admission, spool, has_responded = self._admission, None, False
        is_small = self._has_length and self._request.get_body_bytes() < BATCH_BYTES
        needs_slot = admission.needs_body and (admission.route.role is Role.WRITE or not is_small)
        try:
            async with self._dispatcher.request_slots if needs_slot else nullcontext():
                outcome, spool = await self._get_outcome()
                if outcome.response.delay_seconds:
                    await asyncio.sleep(outcome.response.delay_seconds)
                has_responded = True
                body_bytes = spool.size if spool else len(outcome.response.body)
                self._connection.write(self._format_response(outcome, body_bytes))
                if spool and admission.environ["REQUEST_METHOD"] != "HEAD":
                    await self._write_spool(spool)
        finally:
            self._discard_body()
            if spool:
                close_spool(spool)
            if not has_responded:
                self._dispatcher.gateway.record_disconnect(admission)
        await self._drain_body()

    async def _get_outcome(self) -> tuple[Outcome, Spool | None]:
        request = self._request
        try:
            if self._admission.needs_body:
                await self._receive_body()
            else:
                self._discard_body()
                # A client that waits for `100 Continue` may send the body or not, so its next request cannot be found.
                request.keep_alive &= request.is_complete or "HTTP_EXPECT" not in request.environ
            return await self._dispatcher.run(self._admission, self._body)
        except ServiceError as error:
            return self._dispatcher.gateway.format_failure(self._admission, error), None
        finally:
            self._discard_body()

    async def _receive_body(self) -> None:
        connection, request, body = self._connection, self._request, self._body
        if self._has_length:
            body.declared_bytes = request.get_body_bytes()
        if "HTTP_EXPECT" in request.environ and not (request.is_complete or request.error):
            connection.write([b"HTTP/1.1 100 Continue\r\n\r\n"])
        silence_seconds = connection.limits.silence_seconds
        expires_at = time.monotonic() + connection.upload_seconds
        while True:
            self._dispatcher.gateway.check_body_size(self._admission, body.size)
            if body.should_flush() or (request.is_complete and body.file and body.chunks):
                connection.transport.pause_reading()
                await run_in_thread(body.flush)
            connection.resume_reading()
            if request.error:
                raise request.error
            if request.is_complete:
                return
            if not await connection.wait_for_activity(min(silence_seconds, expires_at - time.monotonic())):
                request.keep_alive = False
                raise ParseError(
                    "incomplete_body",
                    f"The upload stalled for {silence_seconds:g} s, or took over {connection.upload_seconds:g} s. "
                    "Nothing was stored: send it again.",
                )

    def _discard_body(self) -> None:
        self._request.body = None
        close_spool(self._body)

    async def _drain_body(self) -> None:
        """Read the rest of the body, so that a client that is still sending gets the response instead of EPIPE."""
        connection, request = self._connection, self._request
        if request.is_complete or connection.transport.is_closing():
            return
        if not request.keep_alive:
            connection.transport.write_eof()
        connection.resume_reading()
        silence_seconds = connection.limits.silence_seconds if request.keep_alive else CLOSE_TIMEOUT_SECONDS
        expires_at = time.monotonic() + connection.upload_seconds
        while not request.is_complete:
            timeout_seconds = min(silence_seconds, expires_at - time.monotonic())
            if connection.is_half_closed or not await connection.wait_for_activity(timeout_seconds):
                request.keep_alive = False
                return

    def _format_response(self, outcome: Outcome, body_bytes: int) -> list[bytes]:
        request, response = self._request, outcome.response
        lines = "\r\n".join(map(": ".join, self._dispatcher.gateway.record(self._admission, outcome, body_bytes)))
        request.keep_alive &= not self._connection.is_stopping
        head = (
            f"HTTP/1.1 {STATUS_LINES[response.status]}\r\n{lines}\r\nDate: {_format_date(int(time.time()))}\r\n"
            f"Connection: {'keep-alive' if request.keep_alive else 'close'}\r\n\r\n"
        ).encode("latin-1")
        head = self._connection.begin_response(head)
        if request.environ["REQUEST_METHOD"] == "HEAD":
            return [head]
        return [head + response.body] if len(response.body) < SMALL_STEP_BYTES else [head, response.body]

    async def _write_spool(self, spool: Spool) -> None:
        connection, offset = self._connection, 0
        while spool.file and offset < spool.file_bytes:
            await connection.wait_until_writable()
            byte_count = min(self._dispatcher.spool_space.get_step_bytes(), spool.file_bytes - offset)
            connection.write([await run_in_thread(os.pread, spool.file.fileno(), byte_count, offset)])
            offset += byte_count
        for chunk in spool.chunks:
            await connection.wait_until_writable()
            connection.write([chunk])


@lru_cache(maxsize=1)
def _format_date(second: int) -> str:
    return formatdate(second, usegmt=True)
