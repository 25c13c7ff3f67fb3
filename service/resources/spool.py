"""Request and response bodies in transit, so that a slow client holds disk space, and little memory."""

import math
import mmap
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from service.arrays import ByteBuffer
from service.limits import KIB, MIB
from service.resources.ledger import Ledger, Reservation, Resource

# A body is written to disk in large steps while the worker's buffers have room, and in small steps otherwise.
LARGE_STEP_BYTES = MIB
SMALL_STEP_BYTES = 64 * KIB
MAX_BUFFERED_BYTES = 32 * MIB
# While they have room, a body that declares a smaller length is not written at all.
MIN_SPOOLED_BYTES = 4 * MIB
# Tiny chunks take far more memory than their length.
MAX_CHUNK_COUNT = 1024


@dataclass
class SpoolSpace:
    """What one worker's spools share. `buffered_bytes` is what they and its sockets hold in memory."""

    directory: Path
    ledger: Ledger
    buffered_bytes: int = 0

    def has_room(self, byte_count: int) -> bool:
        return self.buffered_bytes + byte_count <= MAX_BUFFERED_BYTES

    def get_step_bytes(self) -> int:
        return LARGE_STEP_BYTES if self.has_room(LARGE_STEP_BYTES) else SMALL_STEP_BYTES


class Spool:
    """A body of `size` bytes: `file_bytes` in `file`, then `chunks` in memory.

    A body may hold training rows, so the file is private and has no name. `flush`, `close`, and a `read` from the file
    can block. No two calls may overlap.
    """

    file: BinaryIO | None = None
    size = file_bytes = _joined_count = 0
    declared_bytes = math.inf
    _is_disk_full = False
    _reservations: tuple[Reservation, ...] = ()

    def __init__(self, space: SpoolSpace) -> None:
        self._space = space
        self.chunks: list[bytes] = []

    def append(self, chunk: bytes) -> None:
        self.chunks.append(chunk)
        self.size += (byte_count := len(chunk))
        self._space.buffered_bytes += byte_count

    def should_flush(self) -> bool:
        if len(self.chunks) - self._joined_count > MAX_CHUNK_COUNT:
            return True
        if self.declared_bytes < MIN_SPOOLED_BYTES and self._space.has_room(LARGE_STEP_BYTES):
            return False
        return self.size - self.file_bytes >= self._space.get_step_bytes()

    def flush(self) -> None:
        """Move the chunks to the file. If the disk is full they stay in memory, within the memory budget."""
        if not self._reservations:
            self._reservations = tuple(
                Reservation(self._space.ledger, resource) for resource in (Resource.SPOOL, Resource.MEMORY)
            )
        disk, memory = self._reservations
        # On a full disk the earlier chunks are large already, and joining them again would take quadratic time.
        self.chunks[self._joined_count :] = [b"".join(self.chunks[self._joined_count :])]
        if not self._is_disk_full:
            disk.grow(self.size)
            try:
                self._write_chunk()
            except OSError:
                self._is_disk_full = True
        self._joined_count = len(self.chunks)
        memory.grow(self.size - self.file_bytes, is_heavy=True)

    def read(self) -> ByteBuffer:
        return read_spooled(self.file.fileno() if self.file else None, self.file_bytes, self.chunks)

    def close(self) -> None:
        self._space.buffered_bytes -= self.size - self.file_bytes
        self.chunks, self.size, self.file_bytes = [], 0, 0
        if self.file:
            self.file.close()
            self.file = None
        for reservation in self._reservations:
            reservation.release()

    def _write_chunk(self) -> None:
        self.file = self.file or tempfile.TemporaryFile(dir=self._space.directory, buffering=0)  # noqa: SIM115
        if (byte_count := self.file.write(self.chunks[0])) < len(self.chunks[0]):
            raise OSError("short write")
        self.chunks = []
        self.file_bytes += byte_count
        self._space.buffered_bytes -= byte_count


def read_spooled(descriptor: int | None, file_bytes: int, chunks: list[bytes]) -> ByteBuffer:
    """Return the first `file_bytes` of the file, followed by the chunks. A body that is all in the file is mapped."""
    if descriptor is None or not file_bytes:
        return b"".join(chunks)
    mapping = mmap.mmap(descriptor, file_bytes, access=mmap.ACCESS_READ, trackfd=False)
    return b"".join([mapping, *chunks]) if any(chunks) else mapping
