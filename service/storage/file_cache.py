"""Arrays derived from stored rows, kept as files: built once per machine, and mapped by every worker."""

import errno
import logging
import os
import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from service.limits import Deadline
from service.resources.execution import require_thread, suspend_restarts, thread_state
from service.storage.array_file import Arrays, map_arrays, write_arrays

log = logging.getLogger(__name__)

# Arrays that could not be written expire after this long: they are not shared, and the disk may have space by then.
MEMORY_SECONDS = 60.0
# An eviction lists every file, so a worker first writes this fraction of the cache's size.
EVICTION_FRACTION = 0.005
LOCK_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class CacheEntry:
    """`path` is None for arrays that could not be written, and live in this worker's memory alone."""

    arrays: Arrays
    path: str | None = None
    file_state: tuple[int, int, int] | None = None
    created_at: float = field(default_factory=time.monotonic)

    def is_valid(self) -> bool:
        """Return whether the file is unchanged since its checksum was verified. A mapping shows any later damage."""
        if self.path is None:
            return time.monotonic() - self.created_at < MEMORY_SECONDS
        checked_files = thread_state.checked_files
        if checked_files and self.file_state in checked_files:
            return True
        is_unchanged = _get_file_state(self.path) == self.file_state
        if is_unchanged and checked_files is not None:
            checked_files.add(self.file_state)
        return is_unchanged


class FileCache:
    """A directory for each version uid or run cache key. Nothing is synced: a torn file fails its checksum."""

    def __init__(self, directory: Path, max_bytes: int, get_reserved_bytes: Callable[[], int] = lambda: 0) -> None:
        """`get_reserved_bytes` gives the free space that the database is about to need."""
        self._directory, self._max_bytes, self._get_reserved_bytes = directory, max_bytes, get_reserved_bytes
        self._bytes_since_eviction = max_bytes

    def get(self, key: str, part: str, build: Callable[[], Arrays], deadline: Deadline) -> CacheEntry:
        """Map the file, or build it under a lock that other workers wait for."""
        require_thread()
        path = self._get_path(key, part)
        if entry := _open_entry(path):
            return entry
        with suspend_restarts(), ExitStack() as stack:
            with suppress(OSError):
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                try:
                    lock = FileLock(path.with_suffix(".lock"), poll_interval=LOCK_POLL_SECONDS)
                    stack.enter_context(lock.acquire(max(0, deadline.get_remaining_seconds())))
                except Timeout:
                    deadline.check()
            return _open_entry(path) or self._write_entry(path, build())

    def has_file(self, key: str, part: str) -> bool:
        return self._get_path(key, part).exists()

    def list_keys(self) -> set[str]:
        return {directory.name for directory in self._directory.glob("*")}

    def remove(self, key: str) -> None:
        shutil.rmtree(self._directory / key, ignore_errors=True)

    def _get_path(self, key: str, part: str) -> Path:
        return self._directory / key / f"{part}.arrow"

    def _write_entry(self, path: Path, arrays: Arrays) -> CacheEntry:
        # An eviction takes the lock file with it, so two builders can meet here: each has its own temporary file.
        temporary = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        try:
            for abandoned in path.parent.glob(f"{path.stem}.*.tmp"):
                abandoned.unlink(missing_ok=True)
            size = sum(array.nbytes for array in arrays.values())
            if shutil.disk_usage(path.parent).free < size + self._get_reserved_bytes():
                raise OSError(errno.ENOSPC, "no space")
            write_arrays(temporary, arrays)
            temporary.replace(path)
            self._bytes_since_eviction += size
            if self._bytes_since_eviction > self._max_bytes * EVICTION_FRACTION:
                self._bytes_since_eviction = 0
                self._evict_oldest(keep=path.parent)
        except OSError as error:
            log.warning("cache file not written (%s): serving from memory", os.strerror(error.errno or 0))
            with suppress(OSError):
                temporary.unlink()
            return CacheEntry(arrays)
        return _open_entry(path, verify=False) or CacheEntry(arrays)

    def _evict_oldest(self, keep: Path) -> None:
        """Remove the directories that were opened longest ago, until the rest fit."""
        directories = []
        for directory in self._directory.iterdir():
            with suppress(OSError):
                directories.append(
                    (directory.stat().st_mtime, sum(file.stat().st_size for file in directory.iterdir()), directory)
                )
        excess = sum(size for _, size, _ in directories) - self._max_bytes
        for _, size, directory in sorted(directories):
            if excess > 0 and directory != keep:
                self.remove(directory.name)
                excess -= size


def _open_entry(path: Path, *, verify: bool = True) -> CacheEntry | None:
    file_state = _get_file_state(str(path))
    try:
        arrays = map_arrays(path, verify=verify)
        os.utime(path.parent)
    except OSError:
        return None
    if arrays is None:
        log.warning("cache file damaged: rebuilding it")
        return None
    return CacheEntry(arrays, str(path), file_state)


def _get_file_state(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - on every search, where making a Path would cost more than the call
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
