"""The version that each ref resolves to in this worker. A short lease keeps SQL off the hot path."""

import threading
import time
from collections.abc import Set
from contextlib import suppress

from cachetools import LRUCache
from msgspec import Struct

from service.errors import NotFoundError, UnavailableError
from service.resources.execution import require_thread
from service.storage.database import Database
from service.storage.version_repository import VersionRepository
from service.version import Ref, Version

LEASE_SECONDS = 0.2
# From this age one thread renews a lease, while the others go on using it.
RENEWAL_SECONDS = 0.15
EXPIRY_WAIT_SECONDS = 0.25
# During an outage, a version that is requested by number is served this long after its lease began.
MAX_STALE_SECONDS = 60.0
PROBE_INTERVAL_SECONDS = 0.05
# During an outage, a request that needs the database waits this long for it.
RECOVERY_TIMEOUT_SECONDS = 0.5
MAX_CACHED_FEATURES = 50_000


class Lease(Struct, frozen=True):
    version: Version
    start: float


def wait_for_lease_expiry(committed_at: float | None = None) -> None:
    """Wait until no worker of any replica trusts what it read before a commit at that monotonic time, or now."""
    elapsed = 0 if committed_at is None else time.monotonic() - committed_at
    time.sleep(max(0, EXPIRY_WAIT_SECONDS - elapsed))


class VersionCache:
    def __init__(self, database: Database) -> None:
        self._database, self.repository = database, VersionRepository(database)
        self._leases: dict[Ref, Lease] = {}
        self._renewing: set[Ref] = set()
        self._versions: LRUCache[str, Version] = LRUCache(MAX_CACHED_FEATURES, getsizeof=_estimate_size)
        self._lock = threading.Lock()
        self._is_reachable = threading.Event()
        self._is_reachable.set()

    def get(self, ref: Ref, *, allow_stale: bool = True) -> Version:
        # The clock is read before the query, so a slow query shortens the lease and never lengthens it.
        now = time.monotonic()
        lease = self._leases.get(ref)
        age = now - lease.start if lease else MAX_STALE_SECONDS
        if lease and (age < RENEWAL_SECONDS or (age < LEASE_SECONDS and ref in self._renewing)):
            return lease.version
        # A number can only be deleted, whereas an alias may have moved to other parameters.
        may_be_stale = allow_stale and age < MAX_STALE_SECONDS and isinstance(ref.selector, int)
        fallback = lease.version if lease and may_be_stale else None
        if fallback and not self._is_reachable.is_set():
            return fallback
        self._wait_for_database(ref)
        self._renewing.add(ref)
        try:
            return self._renew_lease(ref, now)
        except NotFoundError:
            self._leases.pop(ref, None)
            raise
        except UnavailableError as error:
            if error.code != "database_unavailable":
                raise
            self.start_outage_probe()
            if fallback:
                return fallback
            raise
        finally:
            self._renewing.discard(ref)

    def require_lease(self, version: Version) -> None:
        """Raise unless the database confirmed within `LEASE_SECONDS` that `version` exists."""
        self.get(Ref(version.name, version.number), allow_stale=False)

    def add(self, version: Version, start: float) -> None:
        """`start` is a monotonic time before the database last confirmed that the version exists."""
        with self._lock:
            self._versions[version.uid] = version
        self._leases[Ref(version.name, version.number)] = Lease(version, start)

    def list_uids(self) -> set[str]:
        with self._lock:
            return set(self._versions) | {lease.version.uid for lease in list(self._leases.values())}

    def refresh_leases(self, existing: Set[str], deleted: Set[str], start: float) -> None:
        """Apply a query that began after `start`: idle versions stay ready for an outage, and deleted ones go."""
        with self._lock:
            for uid in deleted:
                self._versions.pop(uid, None)
            cached = set(self._versions)
        for ref, lease in list(self._leases.items()):
            if lease.version.uid not in cached:
                self._leases.pop(ref, None)
            elif isinstance(ref.selector, int) and lease.version.uid in existing and lease.start < start:
                self._leases[ref] = Lease(lease.version, start)

    def start_outage_probe(self) -> None:
        """Have one thread wait for the database, so that requests need not."""
        with self._lock:
            if self._is_reachable.is_set():
                self._is_reachable.clear()
                threading.Thread(target=self._probe_database, name="outage-probe", daemon=True).start()

    def _renew_lease(self, ref: Ref, now: float) -> Version:
        version = None
        # None means a delete between the two queries, after which the ref resolves differently.
        while version is None:
            uid = self.repository.resolve_ref(ref)
            with self._lock:
                version = self._versions.get(uid)
            version = version or self.repository.get_version(uid)
        self.add(version, now)
        self._leases[ref] = Lease(version, now)
        return version

    def _wait_for_database(self, ref: Ref) -> None:
        require_thread()
        if not self._is_reachable.wait(RECOVERY_TIMEOUT_SECONDS):
            raise UnavailableError(
                "database_unavailable",
                f"The database is unreachable, so {ref} cannot be verified. Retry shortly. A loaded version that is "
                f"requested by number serves its parameters, but no training rows, for {MAX_STALE_SECONDS:g} s.",
            )

    def _probe_database(self) -> None:
        try:
            deadline = time.monotonic() + MAX_STALE_SECONDS
            while time.monotonic() < deadline:
                with suppress(UnavailableError):
                    return self._database.ping()
                time.sleep(PROBE_INTERVAL_SECONDS)
        finally:
            self._is_reachable.set()


def _estimate_size(version: Version) -> int:
    return min(MAX_CACHED_FEATURES, 10 + len(version.preprocessor.features))
