"""Turns an input's bytes into a module, with the reader for its format."""

from typing import Protocol

from schemas.errors import InputError
from schemas.module import Module
from schemas.plan import Plan
from service.errors import needs_extra
from service.job import Format
from service.json_input import read_json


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
