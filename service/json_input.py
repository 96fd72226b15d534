"""Reads a JSON document, and refuses what its schema alone would let through or be slow to refuse."""

import json
import re
from collections.abc import Iterator
from typing import TypeVar

from pydantic_core import to_json

from schemas.errors import InputError
from schemas.limits import MAX_BLOCKS, MAX_OPS
from schemas.parsing import parse_json

T = TypeVar("T")
JsonPath = tuple[str | int, ...]

MAX_JSON_OBJECTS = MAX_OPS + 2 * MAX_BLOCKS  # Each block may be in a function of its own.

# Everything up to the next brace that is not in a string.
_UP_TO_AN_OBJECT = r'(?:[^"{]++|"(?:[^"\\]++|\\.)*+")*+\{'
_SYNTAX_ERROR = re.compile(r"(?P<what>Invalid JSON: .*) at line (?P<line>\d+) (?P<column>column \d+)")


def read_json(model: type[T], text: str) -> T:
    _refuse_too_many_objects(text)
    try:
        value = parse_json(model, text)
    except InputError as error:
        if syntax := _SYNTAX_ERROR.fullmatch(error.msg):  # It has no path, so its place is its line.
            raise InputError.at_line(int(syntax["line"]), f"{syntax['what']} at {syntax['column']}") from None
        raise
    _refuse_repeated_keys(text, value)
    return value


def _refuse_too_many_objects(text: str) -> None:
    """They are counted before they are parsed: `{}` is two bytes to send, and over a hundred to hold."""
    if len(text) < 2 * MAX_JSON_OBJECTS or text.count("{") <= MAX_JSON_OBJECTS:
        return
    if re.match(f"(?:{_UP_TO_AN_OBJECT}){{{MAX_JSON_OBJECTS + 1}}}+", text):
        raise InputError([], f"more than {MAX_JSON_OBJECTS:,} JSON objects")


def _refuse_repeated_keys(text: str, value: object) -> None:
    """The parser keeps a key's last value, and so would drop a requirement or a successor unseen."""
    # A dropped key takes its colon along. Counting is much faster than the search, but misses escaped colons.
    has_escaped_colon = "\\" in text and re.search(r"\\u003[aA]", text)
    if to_json(value).count(b":") == text.count(":") and not has_escaped_colon:
        return
    for path in _repeated_keys(json.loads(text, object_pairs_hook=tuple, parse_int=str), ()):
        raise InputError(path, "given more than once")


def _repeated_keys(value: object, path: JsonPath) -> Iterator[JsonPath]:
    """In `value`, an object is a tuple of its pairs."""
    members = enumerate(value) if isinstance(value, list) else value if isinstance(value, tuple) else ()
    seen = set()
    for key, member in members:
        if key in seen:
            yield (*path, key)
        seen.add(key)
        yield from _repeated_keys(member, (*path, key))
