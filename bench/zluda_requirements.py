"""A PTX file's module as ZLUDA would ask for it: its requirements, in the order of the text.

Planning this module shows what placement alone gains. It is a baseline and no safe reading: an
instruction that the rules below do not name needs nothing.
"""

from collections.abc import Iterator
from functools import cache
from typing import cast

from formats.ptx import Source
from formats.ptx.calls import Calls
from formats.ptx.flow import basic_blocks
from formats.ptx.outline import Outline
from formats.ptx.requirements import Opcode, parse
from formats.ptx.syntax import STATEMENT
from formats.ptx.text import Text
from schemas.module import Block, Module, Op

Step = dict[str, str]

_FLOATS = frozenset(("f16", "f16x2", "bf16", "bf16x2", "f32", "f64"))
_ROUNDED = frozenset(("add", "sub", "mul", "fma", "mad", "div"))
_UNROUNDED = frozenset(("set", "setp", "min", "max", "sin", "cos", "tanh"))
_ROOTS_AND_POWERS = frozenset(("rcp", "sqrt", "rsqrt", "ex2", "lg2"))


def zluda_module(ptx: str) -> Module:
    """The functions, blocks and calls of `Source(ptx).module`, with ZLUDA's requirements as fixed ops."""
    module, text = Source(ptx).module, Text(ptx)
    outline = Outline(text)
    calls = Calls(text, outline)
    for function in module["functions"]:
        if body := outline.routines[function["name"]].body:
            for block, span in zip(function["blocks"] or (), basic_blocks(text, body, calls), strict=True):
                block["ops"] = list(_ops(block, text.code[span.start : span.end]))
                block.pop("reorder", None)
    return module


def _ops(block: Block, code: str) -> Iterator[Op]:
    calls = (op for op in block.get("ops") or () if op.get("call") or op.get("clobber"))
    last = None
    for _, _, opcode, _ in STATEMENT.findall(code):
        for op in [next(calls)] if opcode.startswith("call") else zluda_steps("".join(opcode.split())):
            if op != last or "note" in op:
                yield cast(Op, dict(last := op))


@cache
def zluda_steps(text: str) -> tuple[Step, ...]:
    """What ZLUDA's table asks for, plus `preserve` for f64, which it leaves out."""
    opcode = parse(text)
    name, modifiers = opcode.name, opcode.modifiers
    if not _FLOATS.intersection(opcode.types):
        return ()
    if name == "cvt":
        return (_conversion(opcode),)
    if opcode.types[-1] not in _FLOATS:
        return ()
    lane = _lane(opcode.types[-1])
    denormal = {f"denormal_{lane}": "flush" if "ftz" in modifiers else "preserve"}
    both = {**denormal, f"rounding_{lane}": opcode.rounding}
    is_approximate = bool(modifiers & {"approx", "full"})
    if name in ("div", "rcp") and not is_approximate:
        return {f"denormal_{lane}": "preserve", f"rounding_{lane}": "nearest"}, both
    if name in _ROOTS_AND_POWERS and is_approximate:
        return () if "ftz" in modifiers else (denormal,)
    if name in _ROUNDED | _ROOTS_AND_POWERS:
        return (both,)
    return (denormal,) if name in _UNROUNDED else ()


def _conversion(opcode: Opcode) -> Step:
    result, source = opcode.types[0], opcode.types[-1]
    if source[0] in "us":
        return {f"rounding_{_lane(result)}": opcode.rounding}
    lanes = {_lane(each) for each in (result, source) if each[0] not in "us"}
    step = {f"denormal_{lane}": "preserve" for lane in sorted(lanes)}
    if result != source and opcode.modifiers & {"rn", "rz", "rm", "rp"}:
        return {**step, "rounding_f32": opcode.rounding, "rounding_f16f64": opcode.rounding}
    return {**step, "denormal_f32": "flush"} if "ftz" in opcode.modifiers else step


def _lane(type_name: str) -> str:
    return "f32" if type_name == "f32" else "f16f64"
