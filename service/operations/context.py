"""Everything that a worker holds between requests, and its periodic maintenance."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from service.errors import UnavailableError
from service.limits import Limits
from service.operations.version_cache import VersionCache
from service.resources.budget import RequestBudget
from service.rows.row_store import RowStore
from service.rows.stored_rows import StoredRows
from service.storage.database import Database
from service.storage.version_repository import VersionRepository
from service.version import Version

log = logging.getLogger(__name__)

MAINTENANCE_INTERVAL_SECONDS = 2.0
# With very many versions the interval grows, so that maintenance takes at most this fraction of a core.
MAINTENANCE_CPU_FRACTION = 0.02


@dataclass(frozen=True)
class ServiceContext:
    database: Database
    versions: VersionCache
    rows: RowStore
    limits: Limits

    @property
    def repository(self) -> VersionRepository:
        return self.versions.repository

    def get_rows(self, version: Version, budget: RequestBudget) -> StoredRows:
        """Return the rows only under a valid lease: during an outage, another replica may have deleted them."""
        self.versions.require_lease(version)
        return self.rows.get(version, budget)

    def check_ready(self) -> None:
        self.database.check_writable()

    def evict_deleted(self) -> None:
        """Drop from memory and the file cache whatever the database no longer has, whichever replica deleted it."""
        now = time.monotonic()
        if keys := self.versions.list_uids() | self.rows.list_keys():
            version_uids, cache_keys = self.repository.find_existing_keys(keys)
            self.versions.refresh_leases(version_uids, keys - version_uids, now)
            self.rows.evict(keys - version_uids, keys - cache_keys)

    def empty_wal(self) -> None:
        """Try a checkpoint. The log may hold rows of a failed fit, or of a delete that a crash interrupted."""
        with suppress(UnavailableError):
            if self.database.get_wal_size():
                self.database.checkpoint_wal()

    def start_maintenance(self) -> None:
        threading.Thread(target=self._run_maintenance, name="maintenance", daemon=True).start()

    def _run_maintenance(self) -> None:
        start = time.thread_time()
        while True:
            time.sleep(max(MAINTENANCE_INTERVAL_SECONDS, (time.thread_time() - start) / MAINTENANCE_CPU_FRACTION))
            start = time.thread_time()
            try:
                self.empty_wal()
                self.evict_deleted()
            except UnavailableError:
                self.versions.start_outage_probe()
            except Exception:
                log.exception("maintenance failed")
