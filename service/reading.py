"""Turns an input's bytes into a module, with the reader for its format."""

import re
from typing import Protocol, TypeVar

from schemas.errors import InputError
from schemas.limits import MAX_BLOCKS, MAX_OPS
from schemas.module import Module
from schemas.parsing import parse_json
from schemas.plan import Plan
from service.errors import needs_extra
from service.job import Format

T = TypeVar("T")

MAX_JSON_OBJECTS = MAX_OPS + 2 * MAX_BLOCKS  # Each block may be in a function of its own.

# Everything up to the next brace that is not in a string.
_BEFORE_AN_OBJECT = r'(?:[^"{]++|"(?:[^"\\]++|\\.)*+")*+\{'
_SYNTAX_ERROR = re.compile(r"(?P<what>Invalid JSON: .*) at line (?P<line>\d+) (?P<column>column \d+)")


class Source(Protocol):
    @property
    def module(self) -> Module: ...

    def apply(self, plan: Plan) -> str: ...


def decode(data: bytes | bytearray) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        byte = error.object[error.start]
        raise InputError.at_line(line, f"not UTF-8 text (byte 0x{byte:02x}); save it as UTF-8") from None


def read_module(text: str, format: Format) -> Module:
    return read_json(Module, text) if format == "json" else read_source(text, format).module


def read_json(model: type[T], text: str) -> T:
    """Objects are counted first: `{}` is two bytes to send, and over a hundred to hold."""
    if len(text) > 2 * MAX_JSON_OBJECTS and _has_too_many_objects(text):
        raise InputError([], f"more than {MAX_JSON_OBJECTS:,} JSON objects")
    try:
        return parse_json(model, text)
    except InputError as error:
        if syntax := _SYNTAX_ERROR.fullmatch(error.msg):  # It has no path, so its place is its line.
            raise InputError.at_line(int(syntax["line"]), syntax.expand(r"\g<what> at \g<column>")) from None
        raise


def _has_too_many_objects(text: str) -> bool:
    too_many = f"(?:{_BEFORE_AN_OBJECT}){{{MAX_JSON_OBJECTS + 1}}}+"
    return text.count("{") > MAX_JSON_OBJECTS and re.match(too_many, text) is not None


def read_source(text: str, format: Format) -> Source:
    """Each reader is imported on first use, to keep the start of a JSON run short."""
    if format == "ptx":
        from formats import ptx

        return ptx.Source(text)
    if format == "llvm":
        with needs_extra("llvm", "reading LLVM IR", "llvmlite"):
            from formats import llvm

            return llvm.Source(text)
    raise InputError([], "a JSON module has no code to apply a plan to; give PTX or LLVM IR")
