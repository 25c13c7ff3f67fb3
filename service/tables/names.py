"""Validate column names, recognize index columns, and match expected names to a table's."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from service.caches import bounded_cache
from service.errors import ValidationError
from service.messages import find_similar_names, format_list, format_value
from service.tables.patterns import FORMULA_START

_MAX_NAME_LENGTH = 1000
_MAX_SPELL_CHECKED_NAMES = 64
_MIN_MISSPELLING_SIMILARITY = 0.82
_find_digits = re.compile("[0-9]+").findall
_FORMULA_ESCAPE = re.compile(f"^'(?={FORMULA_START})")
_INDEX_NAME = re.compile(r"unnamed: \d+(\.\d+|_level_\d+)*|index|level_\d+|__index_level_\d+__|\.\.\.1|_row")


def normalize_name(name: str) -> str:
    """Remove case, outer spaces and the `'` that a CSV response puts before a name such as `+gain`."""
    return unicodedata.normalize("NFC", _FORMULA_ESCAPE.sub("", name.strip()).casefold())


def is_index_name(name: str) -> bool:
    return _INDEX_NAME.fullmatch(normalize_name(name)) is not None


@bounded_cache
def get_positional_names(column_count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(column_count))


@bounded_cache
def validate_names(sent_names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the names, with each blank one replaced as pandas replaces it."""
    names = list(sent_names)
    for position, name in enumerate(sent_names):
        if "\0" in name or len(name) > _MAX_NAME_LENGTH:
            raise ValidationError(
                "bad_column_name",
                f"Column {position + 1} must have a name of at most {_MAX_NAME_LENGTH:,} characters with no NUL; got "
                f"{format_value(name)}. If this is a CSV in UTF-16, send `charset=utf-16-le`.",
            )
        if not name.strip():
            names[position] = make_unique_name(f"Unnamed: {position}", sent_names)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValidationError(
            "duplicate_column", f"Column names must be unique; got {format_list(repeated)} twice.", column=repeated[0]
        )
    return tuple(names)


def check_misspelled_names(unknown: Sequence[str], absent: Collection[str]) -> None:
    """Reject an unknown column that resembles an absent feature. Names with other numbers are other columns."""
    for name in unknown[:_MAX_SPELL_CHECKED_NAMES] if absent else ():
        for feature in find_similar_names(name, absent, cutoff=_MIN_MISSPELLING_SIMILARITY):
            if _find_digits(feature) == _find_digits(name):
                raise ValidationError(
                    "unknown_column",
                    f"The version has no column {format_value(name)}. Did you mean the feature "
                    f"{format_value(feature)}, which the table lacks? Rename or remove the column.",
                    column=name,
                )


def make_unique_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += ".1"
    return name


def match_names(expected: Iterable[str], names: Sequence[str], reserved: Collection[str] = ()) -> dict[str, int]:
    """Return the position of each expected name that matches exactly, or unambiguously after normalization.

    A column whose name is in `reserved` matches only exactly.
    """
    positions = {name: position for position, name in enumerate(names)}
    matches, unmatched, candidates = {}, defaultdict(list), defaultdict(list)
    for name in dict.fromkeys(expected):
        if name in positions:
            matches[name] = positions[name]
        else:
            unmatched[normalize_name(name)].append(name)
    for name, position in positions.items() if unmatched else ():
        if name not in matches and name not in reserved:
            candidates[normalize_name(name)].append(position)
    return matches | {
        group[0]: candidates[key][0] for key, group in unmatched.items() if len(group) == len(candidates[key]) == 1
    }
