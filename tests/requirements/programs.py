"""Small programs as the tightener sees them, and a search for inputs on which tightening shows."""

import math
import random

import numpy as np

from formats.ptx.reaching import Reaching, Site
from formats.ptx.requirements import Flushing
from formats.ptx.tightening import Tightener
from formats.ptx.value_analysis import Values
from tests.requirements import machine
from tests.requirements.machine import SIGN, WORD, value

# Exponent fields on both sides of every bound that a rule names, and the fractions that make or break ties.
EXPONENTS = [0, 0, 0, 1, 2, 23, 24, 25, 26, 27, 47, 48, 49, 50, 63, 64, 102, 103, 104, 125, 126, 127, 128]
EXPONENTS += [150, 151, 152, 190, 253, 254, 255]
FRACTIONS = [0, 0, 0, 1, 2, 0x3FFFFF, 0x400000, 0x400001, 0x7FFFFE, 0x7FFFFF]
BOUNDARIES = sorted({s | e << 23 | f for s in (0, SIGN) for e in EXPONENTS for f in FRACTIONS})


def every_denormal():
    """Both zeros too."""
    fractions = np.arange(2**23, dtype=np.uint32)
    return np.concatenate([fractions, fractions | SIGN]).view(np.float32)


def sites(text):
    """Statements end in `;`, a `|` on its own starts a block, and `@p` guards."""
    found = []
    for block, statements in enumerate(text.split(" | ")):
        for words in filter(None, (statement.split() for statement in statements.split(";"))):
            is_guarded = words[0] == "@p"
            opcode, *operands = words[is_guarded:]
            found.append(Site(opcode, [each.rstrip(",") for each in operands], is_guarded, block, len(found)))
    return found


def writers_in(program):
    return lambda register: [site for site in program if register in site.operands[0].strip("{}").split("|")]


def tightened(text, flushing=Flushing.AS_WRITTEN):
    """The steps of the last instruction."""
    program = sites(text)
    return Tightener(writers_in(program), flushing).steps(program[-1])


def literal(bits):
    return f"0f{bits:08X}"


def word(rng):
    fraction = rng.choice(FRACTIONS) if rng.random() < 0.8 else rng.getrandbits(23)
    return rng.choice((0, SIGN)) | rng.choice(EXPONENTS) << 23 | fraction


def read(operand, registers):
    if operand in registers:
        return registers[operand]
    return int(operand[2:], 16) if operand.startswith("0f") else int(operand, 0) & WORD


def last_sources(program, x):
    """What the last instruction of a straight program reads."""
    registers = {"x": x}
    for site in program:
        sources = [read(operand, registers) for operand in site.operands[1:]]
        registers[site.operands[0]] = machine.execute(site.opcode, sources, machine.as_written(site.opcode))
    return sources


def changes_result(opcode, sources, need):
    """Whether some mode that meets `need` gives other bits than the mode that the opcode asks for."""
    return any(
        machine.execute(opcode, sources, other)
        != machine.execute(opcode, sources, machine.as_written(opcode, other.flushes_early))
        for other in machine.machines(need)
    )


def contains(values, bits):
    number = value(bits)
    if math.isnan(number):
        return values.has_nan
    if number == 0:
        return values.has_zero and values.low <= 0 <= values.high
    is_on_grain = math.isinf(number) or (number / values.grain).is_integer()
    return values.low <= number <= values.high and abs(number) >= values.gap and is_on_grain


def first_fault(program, seed, runs):
    """Runs the first block, then the others in any order. Gives the first wrong range or result."""
    rng, writers = random.Random(seed), writers_in(program)
    tightener, values = Tightener(writers), Values(Reaching(writers), Flushing.AS_WRITTEN, depth=12)
    needs = [(tightener.steps(site) or [{}])[0] for site in program]
    ranges = [[values.range(operand, site) for operand in site.operands[1:]] for site in program]
    later = range(1, program[-1].block + 1)
    for _ in range(runs):
        registers = {"p": 0} | {name: word(rng) for name in "xyz"}
        for block in [0, *(rng.choices(later, k=2 * len(later)) if later else [])]:
            for site in (site for site in program if site.block == block):
                if site.is_guarded and rng.random() < 0.5:
                    continue
                if site.opcode.startswith("ld."):
                    registers[site.operands[0]] = word(rng)
                    continue
                sources = [read(operand, registers) for operand in site.operands[1:]]
                pairs = zip(site.operands[1:], ranges[site.position], sources, strict=True)
                if any(name != "p" and not contains(each, bits) for name, each, bits in pairs):
                    return "range", site, [*map(literal, sources)], ranges[site.position]
                if changes_result(site.opcode, sources, needs[site.position]):
                    return "result", site, [*map(literal, sources)], needs[site.position]
                mode = machine.as_written(site.opcode, rng.random() < 0.5)
                registers[site.operands[0]] = machine.execute(site.opcode, sources, mode)
    return None


def random_program(seed):
    """A first block that sets every register, and blocks that write them again."""
    rng = random.Random(seed)
    names, blocks = ["x", "y", "z"], []
    for block in range(rng.choice((1, 1, 3))):
        statements = []
        for n in range(6 if block else 14):
            fresh = not block and (n < 3 or rng.random() < 0.85)
            target = f"r{n}" if fresh else rng.choice(names[3:])
            guard = "" if fresh or rng.random() < 0.8 else "@p "
            *before, last = random_statements(rng, target, names)
            statements += [*before, guard + last]
            names += [target] * fresh
        blocks.append("; ".join(statements))
    return sites(" | ".join(blocks))


def random_statements(rng, d, names):
    a, b, c = (rng.choice(names[-5:]) if rng.random() < 0.65 else literal(word(rng)) for _ in range(3))
    x = rng.choice(names[-5:])
    mode = rng.choice((".rn", ".rn", ".rn", ".rz", ".rm", ".rp"))
    ftz, sat = rng.choice(("", ".ftz")), rng.choice(("", "", "", "", ".sat"))
    test = rng.choice(("eq", "ne", "lt", "le", "gt", "ge", "ltu", "geu", "nan", "num"))
    kind = rng.choice(("", "", ".NaN", ".xorsign.abs"))
    # Sometimes a register changes between a test and the instruction that relies on it.
    upset = [f"ld.f32 {x}, [a]"] if x not in "xyz" and rng.random() < 0.3 else []
    choices = [
        *[[f"{name}{mode}{ftz}{sat}.f32 {d}, {a}, {b}"] for name in ("add", "sub", "mul", "mul")],
        *[[f"{name}{mode}{ftz}{sat}.f32 {d}, {a}, {b}, {c}"] for name in ("fma", "fma", "mad")],
        [f"{rng.choice(('min', 'max'))}{ftz}{kind}.f32 {d}, {a}, {b}"],
        [f"{rng.choice(('abs', 'neg'))}{ftz}.f32 {d}, {a}"],
        [f"cvt{rng.choice(('', '.rni', '.rzi', '.rmi', '.rpi'))}{ftz}{sat}.f32.f32 {d}, {a}"],
        [f"cvt{mode}{sat}.f32.{rng.choice(('s32', 'u32'))} {d}, {x}"],
        [f"cvt.f32.f16 {d}, {x}"],
        [f"copysign.f32 {d}, {a}, {b}"],
        [f"mov.b32 {d}, {a}"],
        [f"mov.u32 {d}, {word(rng)}"],
        [f"xor.b32 {d}, {x}, {word(rng)}"],
        [f"setp.{test}{ftz}.f32 p, {x}, {b}", *upset, f"selp.f32 {d}, {rng.choice((x, a))}, {x}, p"],
        [f"setp.{test}{ftz}.f32 p, {x}, {x}", *upset, f"selp.f32 {d}, {x}, {c}, p"],
        [f"mul{ftz}.f32 t, {x}, {b}", *upset, "setp.nan.f32 p, t, t", f"selp.f32 {d}, {x}, t, p"],
    ]
    return rng.choice(choices)
