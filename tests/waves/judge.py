"""Finds the instructions that a wave runs under a wrong mode.

Each floating-point instruction of a test program has a constant operand of its own, its *tag*, by which
it is known again in the machine code wherever the compiler has moved or copied it.
"""

from typing import NamedTuple

import solver
from formats.llvm import Source
from tests.waves.assembly import Code
from tests.waves.backend import compile_ir
from tests.waves.emulator import Wave

NEAREST = {"rounding_f32": "nearest", "rounding_f16f64": "nearest"}
DEFAULT = NEAREST | {"denormal_f32": "preserve", "denormal_f16f64": "preserve"}
_SIGNS = ~(1 << 15), ~(1 << 31), ~(1 << 63)


class Outcome(NamedTuple):
    """`seen` holds the tags that ran. `results` has each wave's stores to offset 0, or None if it was cut."""

    faults: list[str]
    seen: set[int]
    results: list


def planned(text, **options):
    source = Source(text)
    return source.apply(solver.plan(source.module | {"options": options}))


def run(text, tags, chip, optimised, outside=DEFAULT, waves=6):
    """`tags` maps a constant's bits to its instruction's needs. `outside` has those of outside calls."""
    code = Code(compile_ir(text, chip, optimised))
    faults, seen, results = {}, set(), []
    for kernel in code.descriptors:
        for seed in range(waves):
            wave = Wave(code, kernel, seed).run()
            stores = {key: values for key, values in wave.stored.items() if key[1] == 0}
            results.append(stores if wave.ended else None)
            for event in wave.events:
                found = tags.keys() & {value & sign for value in event.values for sign in _SIGNS}
                seen |= found
                for needs in [tags[tag] for tag in found] or [_untagged_needs(event, outside)]:
                    if not needs.items() <= event.mode.items():
                        faults[f"{event.text} needs {needs}, and runs under {event.mode}"] = None
    return Outcome([*faults], seen, results)


def _untagged_needs(event, outside):
    """Whatever has no tag is part of a plain operation, such as a division."""
    if event.kind != "float":
        return outside if event.kind == "outside call" else {}
    name = event.text.split()[0]
    if name.startswith(("v_cmp", "v_max", "v_min", "v_cvt_f64_f32", "v_cvt_f32_f16")):
        return {}  # These never round.
    return {"rounding_f32" if "_f32" in name else "rounding_f16f64": "nearest"}
