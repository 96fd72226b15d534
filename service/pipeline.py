"""Bytes in, bytes out. The command line, the routes and batch runs all pass here, and so agree."""

import gc
from collections.abc import Callable
from typing import Protocol

from pydantic_core import to_json

import solver
from schemas.errors import InputError
from schemas.module import Module
from schemas.parsing import parse_json
from schemas.plan import Plan, SubmittedPlan
from service.errors import located_under, needs_extra
from service.job import Figures, Format, Job, Result
from service.options import with_options


class Source(Protocol):
    @property
    def module(self) -> Module: ...

    def apply(self, plan: Plan) -> str: ...


def run(job: Job, before_search: Callable[[Module], None] = lambda module: None) -> Result:
    """`before_search` sees the module with its final options, the time limit among them."""
    # A module is millions of small containers with no cycle, which the collector would scan over and over.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        if job.command == "check":
            return _check(job)
        return _convert(job) if job.command == "convert" else _plan(job, before_search)
    finally:
        if was_collecting:
            gc.enable()


def _convert(job: Job) -> Result:
    module = with_options(_read(_decode(job.data), job.format), job.options)
    if job.format == "json":
        solver.validate(module)
    return Result(_json_line(module))


def _plan(job: Job, before_search: Callable[[Module], None]) -> Result:
    def planned(module: Module) -> tuple[Module, Plan]:
        module = with_options(module, job.options)
        if job.command in ("view", "dot"):
            module = with_options(module, {"explain": True})
        before_search(module)
        return module, solver.plan(module)

    if job.command == "apply":
        source = _source(_decode(job.data), job.format)
        return Result(source.apply(planned(source.module)[1]).encode())
    module, plan = planned(_read(_decode(job.data), job.format))
    if job.command == "plan":
        return Result(_json_line(plan), _figures(module, plan))

    from service.viewer import render_dot, render_html

    page = render_dot(module, plan) if job.command == "dot" else render_html(module, plan, job.title)
    return Result(page.encode())


def _check(job: Job) -> Result:
    """An error's `loc` starts with the part that it is in: `plan`, `module`, `ptx` or `llvm`."""
    if job.plan is None:
        module, plan = _read_check_request(_decode(job.data))
    else:
        with located_under("module"):
            module = _read(_decode(job.data), job.format)
        with located_under("plan"):
            plan = parse_json(SubmittedPlan, _decode(job.plan))
    with located_under("module"):
        return Result(_json_line(solver.check(with_options(module, job.options), plan)))


def _read_check_request(text: str) -> tuple[Module, SubmittedPlan]:
    from schemas.exchange import CheckRequest

    request = parse_json(CheckRequest, text)
    match request.get("module"), request.get("ptx"), request.get("llvm"):
        case module, None, None if module is not None:
            return module, request["plan"]
        case None, str(ptx), None:
            with located_under("ptx"):
                return _read(ptx, "ptx"), request["plan"]
        case None, None, str(llvm):
            with located_under("llvm"):
                return _read(llvm, "llvm"), request["plan"]
    raise InputError(["module"], "give exactly one of module, ptx and llvm")


def _decode(data: bytes | bytearray) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        byte = error.object[error.start]
        raise InputError.at_line(line, f"not UTF-8 text (byte 0x{byte:02x}); save it as UTF-8") from None


def _read(text: str, format: Format) -> Module:
    return parse_json(Module, text) if format == "json" else _source(text, format).module


def _source(text: str, format: Format) -> Source:
    """Each reader is imported on first use, to keep the start of a JSON run short."""
    if format == "ptx":
        from formats import ptx

        return ptx.Source(text)
    if format == "llvm":
        with needs_extra("llvm", "reading LLVM IR", "llvmlite"):
            from formats import llvm

            return llvm.Source(text)
    raise InputError([], "a JSON module has no code to apply a plan to; give PTX or LLVM IR")


def _json_line(value: object) -> bytes:
    return to_json(value) + b"\n"


def _figures(module: Module, plan: Plan) -> Figures:
    blocks = [block for function in module["functions"] for block in function.get("blocks") or ()]
    ops = sum(len(block.get("ops") or ()) or block.get("requires") is not None for block in blocks)
    return Figures(len(module["functions"]), len(blocks), ops, **plan["cost"], optimal=plan["optimal"])
