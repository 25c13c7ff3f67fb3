"""The worker's end of one job process."""

import asyncio
import os
import pickle
import signal
import socket
from contextlib import suppress
from typing import Any

from service.api.admission import Admission
from service.api.gateway import Outcome
from service.errors import ServiceError
from service.jobs.messages import LENGTH
from service.resources.spool import Spool


class JobHandle:
    pid = 0
    # Why the worker killed the process.
    error: ServiceError | None = None
    # If it was killed only because other requests held the memory, how much it needed.
    needed_bytes = 0
    is_committing = False
    fallback: Outcome | None = None
    idle_timer: asyncio.TimerHandle

    def __init__(self, channel: socket.socket) -> None:
        self.channel, self._loop = channel, asyncio.get_running_loop()

    def is_alive(self) -> bool:
        with suppress(BlockingIOError):
            return bool(self.channel.recv(1, socket.MSG_PEEK))
        return True

    def kill(self, error: ServiceError | None = None) -> None:
        self.error = self.error or error
        with suppress(OSError):
            self.channel.shutdown(socket.SHUT_WR)
            if self.pid and self.is_alive():
                os.kill(self.pid, signal.SIGKILL)

    async def send_request(self, admission: Admission, body: Spool, reserved_bytes: int) -> None:
        socket.send_fds(self.channel, [b"\0"], [body.file.fileno()] if body.file else [])
        environ = admission.environ | {"HTTP_X_REQUEST_ID": admission.request_id}
        head = (environ, admission.caller, reserved_bytes, body.size, body.file_bytes)
        for part in (pickle.dumps(head), *body.chunks):
            await self._loop.sock_sendall(self.channel, part)

    async def receive_message(self) -> Any:
        (length,) = LENGTH.unpack(await self.receive_bytes(LENGTH.size))
        return pickle.loads(await self.receive_bytes(length))

    async def receive_bytes(self, byte_count: int) -> bytes:
        parts = []
        while byte_count:
            parts.append(await self._loop.sock_recv(self.channel, byte_count))
            if not parts[-1]:
                raise ConnectionResetError
            byte_count -= len(parts[-1])
        return b"".join(parts)

    async def wait_for_exit(self) -> None:
        """The kernel closes the channel after it has freed the process's memory."""
        with suppress(OSError), self.channel:
            while await self._loop.sock_recv(self.channel, 1 << 20):
                pass
