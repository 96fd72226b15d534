"""Bytes in, bytes out. The command line, the routes and batch runs all pass here, and so agree."""

import gc
from collections.abc import Callable

from pydantic_core import to_json

import solver
from schemas.errors import InputError
from schemas.module import Module
from schemas.plan import Plan, SubmittedPlan
from service.errors import located_under
from service.job import Figures, Job, Result
from service.json_input import read_json
from service.options import with_options
from service.reading import decode, read_module, read_source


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
    module = with_options(read_module(decode(job.data), job.format), job.options)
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
        source = read_source(decode(job.data), job.format)
        return Result(source.apply(planned(source.module)[1]).encode())
    module, plan = planned(read_module(decode(job.data), job.format))
    if job.command == "plan":
        return Result(_json_line(plan), _figures(module, plan))

    from service.viewer import render_dot, render_html

    page = render_dot(module, plan) if job.command == "dot" else render_html(module, plan, job.title)
    return Result(page.encode())


def _check(job: Job) -> Result:
    """An error's `loc` starts with the part that it is in: `plan`, `module`, `ptx` or `llvm`."""
    if job.plan is None:
        module, plan = _read_check_request(decode(job.data))
    else:
        with located_under("module"):
            module = read_module(decode(job.data), job.format)
        with located_under("plan"):
            plan = read_json(SubmittedPlan, decode(job.plan))
    with located_under("module"):
        return Result(_json_line(solver.check(with_options(module, job.options), plan)))


def _read_check_request(text: str) -> tuple[Module, SubmittedPlan]:
    from schemas.exchange import CheckRequest

    request = read_json(CheckRequest, text)
    match request.get("module"), request.get("ptx"), request.get("llvm"):
        case module, None, None if module is not None:
            return module, request["plan"]
        case None, str(ptx), None:
            with located_under("ptx"):
                return read_module(ptx, "ptx"), request["plan"]
        case None, None, str(llvm):
            with located_under("llvm"):
                return read_module(llvm, "llvm"), request["plan"]
    raise InputError(["module"], "give exactly one of module, ptx and llvm")


def _json_line(value: object) -> bytes:
    return to_json(value) + b"\n"


def _figures(module: Module, plan: Plan) -> Figures:
    blocks = [block for function in module["functions"] for block in function.get("blocks") or ()]
    ops = sum(len(block.get("ops") or ()) or block.get("requires") is not None for block in blocks)
    return Figures(len(module["functions"]), len(blocks), ops, **plan["cost"], optimal=plan["optimal"])
