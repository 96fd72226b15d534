"""Turns a module into a `Program`, and checks the rules that span several of its values."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NoReturn

from schemas import module as wire
from schemas.errors import InputError
from schemas.limits import MAX_BLOCKS, MAX_OPS
from solver import calls
from solver.cfg.shape import Shape, Skeleton
from solver.modes import ALL, BITS_OF_VALUES, GROUPS, MIXED, WIDTH, encode, overlay
from solver.program import CLOBBER, Function, Program, call_effect, ops_of

DEFAULT_WINDOW = 32
DEFAULT_TIME_LIMIT = 10.0


def lower(module: wire.Module) -> Program:
    _check_size(module)
    options = module.get("options") or {}
    window, time_limit = options.get("reorder_window"), options.get("time_limit")
    pinned = encode(options.get("initial"))
    program = Program(
        functions=[_declare(source, number, pinned) for number, source in enumerate(module["functions"])],
        objective=options.get("objective") or "speed",
        groups=GROUPS[options.get("target") or "gfx10"],
        reorder_window=DEFAULT_WINDOW if window is None else window,
        time_limit=DEFAULT_TIME_LIMIT if time_limit is None else time_limit,
        explain=bool(options.get("explain")),
    )
    numbers = _number(module["functions"], "name", ("functions",))
    shape_of = cache(Shape)
    for number, function in enumerate(program.functions):
        if function.source.get("blocks"):
            _Body(program, numbers, number).lower(shape_of, uniform=bool(options.get("uniform")))
    calls.mark_unreached_as_exported(program)
    calls.mark_quitting(program)
    return program


def _check_size(module: wire.Module) -> None:
    bodies = [function.get("blocks") or () for function in module["functions"]]
    if sum(len(blocks) or 1 for blocks in bodies) > MAX_BLOCKS:
        raise InputError(["functions"], f"the module has more than {MAX_BLOCKS:,} blocks")
    if sum([len(block.get("ops") or ()) for blocks in bodies for block in blocks]) > MAX_OPS:
        raise InputError(["functions"], f"the module has more than {MAX_OPS:,} ops")


def _number(items: Sequence[Mapping[str, Any]], key: str, loc: tuple[str | int, ...]) -> dict[str, int]:
    numbers = {item[key]: number for number, item in enumerate(items)}
    if len(numbers) < len(items):
        seen = set()
        for number, item in enumerate(items):
            if item[key] in seen:
                raise InputError((*loc, number, key), f"duplicate {key} {item[key]!r}")
            seen.add(item[key])
    return numbers


def _declare(source: wire.Function, number: int, pinned: int) -> Function:
    is_kernel = source["kind"] == "kernel"
    initial, convention = encode(source.get("initial")), encode(source.get("convention"))
    preserves_mode = bool(source.get("preserves_mode"))
    for key, wrong, message in (
        ("blocks", source.get("blocks") == [], "there is no entry block; a declaration leaves `blocks` out"),
        (
            "initial",
            initial and not is_kernel,
            "only a kernel has an initial mode; a function has `convention`",
        ),
        ("convention", convention and is_kernel, "a kernel is never called; pin its mode with `initial`"),
        ("preserves_mode", preserves_mode and source.get("blocks"), "only a declaration can promise this"),
    ):
        if wrong:
            raise InputError(("functions", number, key), message)
    exported = bool(source.get("exported")) and not is_kernel
    initial = overlay(pinned, initial) if is_kernel else 0
    return Function(source, source["name"], is_kernel, exported, preserves_mode, initial, convention)


class _Body:
    """Lowers one function's blocks. Those that the entry does not reach are checked, then dropped."""

    def __init__(self, program: Program, function_numbers: dict[str, int], number: int) -> None:
        self.program = program
        self.function_numbers = function_numbers
        self.function = program.functions[number]
        self.loc = ("functions", number, "blocks")

    def lower(self, shape_of: Callable[[Skeleton], Shape], uniform: bool) -> None:
        function = self.function
        blocks = function.source.get("blocks") or []
        function.shape = shape_of(self._skeleton(blocks, uniform))
        ops = self._ops(blocks)
        function.blocks = [blocks[at] for at in function.shape.order]
        function.ops = [ops[at] for at in function.shape.order]
        distinct = set().union(*function.ops)
        for op in distinct:
            function.needs |= op & ALL
            function.clobbers |= op >> WIDTH == CLOBBER
        if max(distinct, default=0) > ALL:
            function.calls = [
                (block, callee)
                for block, block_ops in enumerate(function.ops)
                for op in block_ops
                if op > ALL and (callee := self.program.callee(op))
            ]

    def _skeleton(self, blocks: list[wire.Block], all_uniform: bool) -> Skeleton:
        number_of = _number(blocks, "id", self.loc).__getitem__
        successors: list[tuple[int, ...]] = []
        weights, uniform, exits = [], [], []
        for at, block in enumerate(blocks):
            names = block.get("successors") or []
            try:
                successors.append(tuple(map(number_of, names)))
            except KeyError as error:
                (name,) = error.args
                self._fail(
                    (at, "successors", names.index(name)), f"no block {name!r} in {self.function.name!r}"
                )
            if (given := block.get("weights")) is not None:
                if len(given) != len(names):
                    self._fail((at, "weights"), f"{len(given)} weights for {len(names)} successors")
                if given and not any(given):
                    self._fail((at, "weights"), "the weights are all zero")
                weights.append((at, tuple(given)))
            if all_uniform or block.get("uniform"):
                uniform.append(at)
            if block.get("exit"):
                if names:
                    self._fail((at, "exit"), "a block that ends the thread has no successors")
                exits.append(at)
        return Skeleton(tuple(successors), tuple(weights), frozenset(uniform), frozenset(exits))

    def _ops(self, blocks: list[wire.Block]) -> list[list[int]]:
        by_block: list[list[int]] = []
        for at, block in enumerate(blocks):
            lowered: list[int] = []
            by_block.append(lowered)
            if block.get("requires") is not None and block.get("ops"):
                self._fail((at, "requires"), "give `requires` or `ops`, not both")
            for op in ops_of(block):
                get: Callable[[str], Any] = op.get
                bits = BITS_OF_VALUES[
                    get("denormal_f32"), get("denormal_f16f64"), get("rounding_f32"), get("rounding_f16f64")
                ]
                if get("call") is not None or get("clobber"):
                    bits |= self._effect(op, bits, _op_loc(at, block, len(lowered)))
                if (after := get("after")) and (min(after) < 0 or max(after) >= len(lowered)):
                    loc = (*_op_loc(at, block, len(lowered)), "after")
                    self._fail(loc, "an op can depend on earlier ops only")
                lowered.append(bits)
        return by_block

    def _effect(self, op: wire.Op, need: int, loc: tuple[str | int, ...]) -> int:
        """The effect of a call or a clobber. A call also requires its callee's convention."""
        name = op.get("call")
        if name is None:
            return CLOBBER << WIDTH
        if op.get("clobber"):
            self._fail((*loc, "clobber"), "an op is a call or a clobber, not both")
        if name not in self.function_numbers:
            self._fail((*loc, "call"), f"no function {name!r} in the module")
        callee = self.program.functions[self.function_numbers[name]]
        if callee.is_kernel:
            self._fail((*loc, "call"), f"{name!r} is a kernel, which cannot be called")
        if MIXED[need | callee.convention]:
            self._fail(loc, f"the call requires a mode that contradicts the convention of {name!r}")
        return call_effect(self.function_numbers[name]) | callee.convention

    def _fail(self, loc: tuple[str | int, ...], message: str) -> NoReturn:
        raise InputError((*self.loc, *loc), message)


def _op_loc(at: int, block: wire.Block, op: int) -> tuple[str | int, ...]:
    return (at, "ops", op) if block.get("requires") is None else (at, "requires")
