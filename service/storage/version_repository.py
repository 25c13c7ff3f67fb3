"""Create, get and delete versions and aliases. Each method is one transaction."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import batched, zip_longest
from typing import NamedTuple
from weakref import WeakValueDictionary

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from service.errors import ConflictError
from service.input_schema import InputSchema
from service.preprocessing.preprocessor import Preprocessor
from service.storage.checksums import compute_features_checksum
from service.storage.database import Database
from service.storage.lookups import MAX_PARAMETERS, find_target, require_target
from service.storage.records import (
    check_feature_records,
    check_version_record,
    from_feature_records,
    from_version_record,
    read_input_schema,
    to_feature_records,
)
from service.storage.row_set import RowBlock, RowSet
from service.storage.scaler_transaction import ScalerTransaction
from service.storage.schema import aliases, features, scalers, segments, versions
from service.version import DEFAULT_ALIAS, Ref, Version


class RowChange(NamedTuple):
    """A version to store, and the rows in which it differs from its parent."""

    version: Version
    block: RowBlock


class VersionRepository:
    def __init__(self, database: Database) -> None:
        self._database = database
        # The versions of one fit share these in memory. A preprocessor's key also has the `features_checksum`.
        self._schemas: WeakValueDictionary[str, InputSchema] = WeakValueDictionary()
        self._preprocessors: WeakValueDictionary[tuple[str, str], Preprocessor] = WeakValueDictionary()

    def resolve_ref(self, ref: Ref) -> str:
        """Return the `uid` of the version that `ref` resolves to."""
        with self._database.begin_read() as connection:
            return require_target(connection, ref).uid

    def get_version(self, uid: str) -> Version | None:
        """Return None if the version has been deleted."""
        with self._database.begin_read() as connection:
            return self._load_version(connection, uid)

    def find_existing_keys(self, keys: Collection[str]) -> tuple[set[str], set[str]]:
        """Return those of `keys` that are the `uid` of a version, and those that are the cache key of a run."""
        found: tuple[set[str], set[str]] = set(), set()
        with self._database.begin_read() as connection:
            for batch in batched(keys, MAX_PARAMETERS, strict=False):
                for existing, column in zip(found, (versions.c.uid, segments.c.cache_key), strict=True):
                    existing.update(connection.scalars(sa.select(column).where(column.in_(batch))))
        return found

    def find_repeated_fit(self, name: str, fingerprint: str, *, refit: bool) -> int | None:
        """Return the number of the version that a fit repeats. Raise `name_taken` if the fit may not proceed."""
        with self._database.begin_read() as connection:
            return _find_repeated_fit(connection, name, fingerprint, refit=refit)

    def create_fit(
        self,
        version: Version,
        block: RowBlock | None,
        *,
        refit: bool,
        before_commit: Callable[[], object] | None = None,
    ) -> tuple[int, bool]:
        """Return the version's number, and whether it is new: an identical concurrent fit may have been first."""
        name, records = version.name, to_feature_records(version)
        with self._database.begin_write() as connection:
            dialect = sqlite if self._database.sqlite else postgresql
            connection.execute(dialect.insert(scalers).values(name=name, last_version=0).on_conflict_do_nothing())
            transaction = ScalerTransaction(self._database, connection, name, version.created_by)
            if repeated := _find_repeated_fit(connection, name, version.fingerprint, refit=refit):
                return repeated, False
            number = transaction.insert_version(version, compute_features_checksum(records)).number
            connection.execute(features.insert(), records)
            if block is not None:
                transaction.rows.create_segment(version.uid, RowSet().plan_run(version.uid, block), block)
            if not refit:
                transaction.set_alias(DEFAULT_ALIAS, number)
            transaction.record_events("fit", {"version": number, "alias": None if refit else DEFAULT_ALIAS})
            if before_commit:
                before_commit()
        return number, True

    def create_change(
        self, ref: Ref, plan_change: Callable[[Version], RowChange | None], *, expected: int | None, actor: str
    ) -> tuple[Version, bool]:
        """Store the change that `plan_change` gives for the version of `ref`, and move `ref` if it is an alias.

        `plan_change` runs under the scaler's lock, so concurrent changes each build on the last. Return the resulting
        version, and whether it is new.
        """
        alias = ref.selector if isinstance(ref.selector, str) else None
        with self._lock_scaler(ref.name, actor) as transaction:
            connection = transaction.connection
            parent = self._require_version(connection, ref)
            if alias:
                transaction.check_expected_target(alias, parent.number, expected)
            if (change := plan_change(parent)) is None:
                return parent, False
            version, block = change
            # A number keeps resolving to the parent, so a repeated request finds its result by the fingerprint.
            if not alias and (repeated := _find_fingerprint(connection, ref.name, version.fingerprint, parent.number)):
                return self._require_version(connection, Ref(ref.name, repeated)), False
            version = transaction.insert_version(version, _get_shared_checksum(connection, parent))
            run = transaction.rows.get_row_set(parent.uid).plan_run(version.uid, block)
            transaction.rows.create_segment(version.fit_uid, run, block)
            if alias:
                transaction.set_alias(alias, version.number)
            details = {"version": version.number, "alias": alias, "previous_version": parent.number}
            transaction.record_events("change_rows", details)
            return self._require_version(connection, Ref(ref.name, version.number)), True

    def set_alias(
        self, name: str, alias: str, number: int, *, expected: int | None, force: bool, actor: str
    ) -> int | None:
        """Return the number that the alias pointed to before."""
        with self._lock_scaler(name, actor) as transaction:
            connection = transaction.connection
            target, current = (
                self._require_version(connection, Ref(name, number)),
                find_target(connection, Ref(name, alias)),
            )
            previous = current.version if current else None
            if previous != number:
                transaction.check_expected_target(alias, previous, expected)
                if current and not force:
                    _check_same_features(self._require_version(connection, Ref(name, alias)), target)
                transaction.set_alias(alias, number)
                transaction.record_events("promote", {"version": number, "alias": alias, "previous_version": previous})
        return previous

    def delete_alias(self, name: str, alias: str, actor: str) -> None:
        with self._lock_scaler(name, actor) as transaction:
            target = require_target(transaction.connection, Ref(name, alias))
            if alias == DEFAULT_ALIAS:
                raise ConflictError(
                    "alias_required",
                    f"Every scaler has the alias {DEFAULT_ALIAS!r}. Point it elsewhere, or delete all of {name!r}.",
                )
            transaction.delete_alias(alias)
            transaction.record_events("delete", {"alias": alias, "previous_version": target.version})

    def delete_version(self, name: str, number: int, actor: str) -> None:
        with self._lock_scaler(name, actor) as transaction:
            require_target(transaction.connection, Ref(name, number))
            query = sa.select(aliases.c.alias).where(aliases.c.name == name, aliases.c.version == number)
            if names := transaction.connection.scalars(query.order_by(aliases.c.alias)).all():
                raise ConflictError(
                    "version_in_use",
                    f"{name}@{number} is served under the alias {', '.join(names)}. Move or delete the alias first.",
                )
            transaction.delete_versions(versions.c.version == number)
            transaction.record_events("delete", {"version": number})

    def delete_versions_before(self, name: str, number: int, actor: str) -> None:
        """Delete the versions below `number` that no alias points to."""
        with self._lock_scaler(name, actor) as transaction:
            require_target(transaction.connection, Ref(name))
            in_use = sa.select(aliases.c.version).where(aliases.c.name == name)
            deleted = transaction.delete_versions((versions.c.version < number) & versions.c.version.not_in(in_use))
            transaction.record_events("delete", *({"version": each} for each in deleted))

    def delete_scaler(self, name: str, actor: str) -> None:
        with self._lock_scaler(name, actor) as transaction:
            require_target(transaction.connection, Ref(name))
            transaction.connection.execute(aliases.delete().where(aliases.c.name == name))
            transaction.delete_versions(sa.true())
            transaction.record_events("delete", {})

    @contextmanager
    def _lock_scaler(self, name: str, actor: str) -> Iterator[ScalerTransaction]:
        with self._database.begin_write() as connection:
            yield ScalerTransaction(self._database, connection, name, actor)

    def _require_version(self, connection: sa.Connection, ref: Ref) -> Version:
        version = self._load_version(connection, require_target(connection, ref).uid)
        assert version is not None, "the scaler's lock excludes a delete"
        return version

    def _load_version(self, connection: sa.Connection, uid: str) -> Version | None:
        record = connection.execute(versions.select().where(versions.c.uid == uid)).mappings().first()
        if record is None:
            return None
        check_version_record(record)
        key = record["fit_uid"], record["features_checksum"]
        if (preprocessor := self._preprocessors.get(key)) is None:
            records = _get_feature_records(connection, record["fit_uid"], with_distribution=record["parent"] is None)
            preprocessor = self._preprocessors[key] = from_feature_records(records, record)
        if (schema := self._schemas.get(record["fit_uid"])) is None:
            schema = self._schemas[record["fit_uid"]] = read_input_schema(record, preprocessor)
        return from_version_record(record, preprocessor, schema)


def _get_feature_records(connection: sa.Connection, fit_uid: str, *, with_distribution: bool) -> list[dict]:
    records = connection.execute(features.select().where(features.c.uid == fit_uid).order_by(features.c.position))
    return [dict(record) | ({} if with_distribution else {"distribution": None}) for record in records.mappings()]


def _get_shared_checksum(connection: sa.Connection, parent: Version) -> str:
    """Return the checksum of the parent's features without their distributions, which a change does not inherit."""
    record = connection.execute(versions.select().where(versions.c.uid == parent.uid)).mappings().one()
    if parent.parent is not None:
        return record["features_checksum"]
    records = _get_feature_records(connection, parent.uid, with_distribution=True)
    check_feature_records(records, record)
    return compute_features_checksum(each | {"distribution": None} for each in records)


def _find_repeated_fit(connection: sa.Connection, name: str, fingerprint: str, *, refit: bool) -> int | None:
    default = require_target(connection, Ref(name)) if refit else find_target(connection, Ref(name))
    if default is None or default.fingerprint == fingerprint:
        return default.version if default else None
    if refit:
        return _find_fingerprint(connection, name, fingerprint)
    raise ConflictError(
        "name_taken",
        f"{name}@{default.version} is frozen, and has other rows or other options. "
        f"To refit on purpose, POST to /v1/scalers/{name}/versions; or choose another name.",
    )


def _find_fingerprint(connection: sa.Connection, name: str, fingerprint: str, after: int = 0) -> int | None:
    is_match = (versions.c.name == name) & (versions.c.version > after) & (versions.c.fingerprint == fingerprint)
    return connection.scalar(sa.select(sa.func.max(versions.c.version)).where(is_match))


def _check_same_features(current: Version, target: Version) -> None:
    """Clients that send or receive arrays rely on the features and the outputs, and on their order."""
    old, new = current.preprocessor, target.preprocessor
    old_types, new_types = ([f"{each.name}: {each.type}" for each in side.features] for side in (old, new))
    comparisons = {
        "features": (old.input_names, new.input_names),
        "feature types": (old_types, new_types),
        "outputs": (old.output_names, new.output_names),
    }
    for subject, (before, after) in comparisons.items():
        if before != after:
            start = max(0, next(index for index, (a, b) in enumerate(zip_longest(before, after)) if a != b) - 4)
            raise ConflictError(
                "features_differ",
                f"Version {target.number} has other {subject}, or another order, than version {current.number}: from "
                f"position {start}, {list(after[start : start + 8])} against {list(before[start : start + 8])}. "
                'Clients that use arrays would misread them. If they are ready for it, add "force": true.',
            )
