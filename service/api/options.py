"""Load a request's options from its query string, form fields and JSON body."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import marshmallow
import orjson
from marshmallow import Schema, fields

from service.api.fields import ListOption, Options, parse_list
from service.api.schemas import CSV_OPTION_NAMES
from service.caches import bounded_cache
from service.errors import ParseError, ValidationError
from service.limits import Limits
from service.messages import find_similar_names
from service.tables import parse_json

# Cached and shared between requests: never mutate one.
type OptionValues = Mapping[str, Any]

MAX_CACHED_DOCUMENT_BYTES = 2048


class OptionSet(NamedTuple):
    """A route's options. The error for an unknown one lists the CSV options if `may_be_csv`, and ends with `hint`."""

    schema: Options
    may_be_csv: bool = False
    hint: str = ""


@bounded_cache
def load_query(option_set: OptionSet, query: str) -> OptionValues:
    try:
        pairs = parse_qsl(query.encode("latin-1").decode(), keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise ParseError("unreadable_request", "The query string is not UTF-8. Percent-encode it as UTF-8.") from None
    return load_pairs(option_set, pairs)


def load_pairs(option_set: OptionSet, pairs: Iterable[tuple[str, str]]) -> OptionValues:
    """Load (name, text) pairs. A list option may be repeated, once for each item."""
    texts_by_name: dict[str, list[str]] = {}
    for name, text in pairs:
        texts_by_name.setdefault(name, []).extend([text] if text else [])
    documents: list[dict[str, Any]] = []
    for name, texts in texts_by_name.items():
        if len(texts) > 1 and isinstance(option_set.schema.fields.get(name), ListOption):
            lists = [parse_list(text) for text in texts]
            # A whole list that is repeated counts once.
            lists = lists[:1] if len(lists[0]) > 1 and len(set(texts)) == 1 else lists
            documents.append({name: [item for items in lists for item in items]})
        else:
            documents.extend({name: text} for text in dict.fromkeys(texts or [""]))
    return merge_options(*(load_document(option_set, document) for document in documents))


def load_document(option_set: OptionSet, document: Mapping[str, Any]) -> OptionValues:
    """Load a JSON object. Validation costs as much as a search, so the results for short objects are cached."""
    if not document:
        return document
    # Bounds that differ in each request would defeat the cache, and `service.rows.conditions` validates them.
    if type(where := document.get("where")) is dict and where and "where" in option_set.schema.fields:
        others = {name: value for name, value in document.items() if name != "where"}
        return {**load_document(option_set, others), "where": where}
    text = orjson.dumps(document)
    return _load_cached(option_set, text) if len(text) <= MAX_CACHED_DOCUMENT_BYTES else _load(option_set, document)


def merge_options(*sources: OptionValues) -> OptionValues:
    merged: dict[str, Any] = {}
    for source in sources:
        for name, value in source.items():
            if merged.setdefault(name, value) != value:
                raise ValidationError(
                    "conflicting_option",
                    f"`{name}` is given twice, as {_format_option_value(merged[name])} and as "
                    f"{_format_option_value(value)}. Give it once.",
                )
    return merged


@bounded_cache
def _load_cached(option_set: OptionSet, text: bytes) -> OptionValues:
    return _load(option_set, parse_json(text, Limits()))


def _load(option_set: OptionSet, document: Mapping[str, Any]) -> OptionValues:
    try:
        return option_set.schema.load(document)
    except marshmallow.ValidationError as error:
        raise _build_error(option_set, document, error.messages_dict) from None


def _build_error(option_set: OptionSet, value: Any, messages: Any) -> ValidationError:
    """Descend through marshmallow's nested messages, the fields and the input together, to the first error."""
    path: list[str] = []
    node: Any = option_set.schema
    while isinstance(messages, dict):
        key, messages = next(iter(messages.items()))
        node = node.schema if isinstance(node, fields.Nested) else node
        if key == "_schema" and path:
            continue
        if isinstance(node, Schema) and key not in node.fields:
            return _build_unknown_option_error(option_set, str(key)[:100], node, path)
        path.append(str(key)[:100])
        value = _get_child(value, key)
        if isinstance(node, Schema):
            node = node.fields[key]
        elif isinstance(messages, dict) and messages.keys() <= {"key", "value"} and isinstance(key, str):
            node, messages = getattr(node, "value_field", None), next(iter(messages.values()))
        else:
            node = getattr(node, "inner", None)
    actual = "missing or null" if value is None else _format_option_value(value)
    return ValidationError("invalid_option", f"`{'.'.join(path)}` is {actual}. {' '.join(messages)}")


def _build_unknown_option_error(option_set: OptionSet, name: str, schema: Schema, path: list[str]) -> ValidationError:
    known = sorted(schema.fields if option_set.may_be_csv else schema.fields.keys() - CSV_OPTION_NAMES)
    suggestion = "".join(f" Did you mean `{similar}`?" for similar in find_similar_names(name, known)[:1])
    parent = f" in `{'.'.join(path)}`" if path else ""
    return ValidationError(
        "unknown_option",
        f"`{name}` is not an option{parent}.{suggestion} Valid options: {', '.join(known) or 'none'}."
        + ("" if path else option_set.hint),
    )


def _get_child(value: Any, key: str | int) -> Any:
    """Return `value[key]`, or all of `value` if it is text that a field parsed."""
    if isinstance(value, Mapping):
        return value.get(key)
    return value[key] if isinstance(value, list) and isinstance(key, int) else value


def _format_option_value(value: Any) -> str:
    text = repr(list(value) if isinstance(value, tuple) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."
