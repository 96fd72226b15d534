"""Reads AMDGPU assembly into instructions that the emulator can run."""

import re
import struct
from typing import NamedTuple

_ENCODING = re.compile(r"_(?:e32|e64|sdwa)$")
_MODIFIER = re.compile(r"\s+(\w+):(\[[^\]]*\]|\S+)|\s+(glc|slc|dlc|offen|clamp)\b")
_REGISTERS = re.compile(r"([sv])(?:(\d+)|\[(\d+):(\d+)\])")
VCC, EXEC, NULL = 106, 126, 124
_SPECIAL = {"vcc": VCC, "exec": EXEC, "flat_scratch": 110}
_SPECIAL_HALVES = {
    f"{name}_{half}": base + step for name, base in _SPECIAL.items() for step, half in enumerate(("lo", "hi"))
}


class Operand(NamedTuple):
    """`kind` is `s` or `v` with a first register and a count, `integer`, `float` or `text`."""

    kind: str
    value: int | float | str
    words: int = 1


class Instruction(NamedTuple):
    name: str
    operands: list[Operand]
    modifiers: dict[str, str]
    text: str


class Code:
    """`descriptors` holds each kernel's `.amdhsa_` settings, from which the hardware sets its first mode."""

    def __init__(self, assembly):
        self.instructions, self.labels, self.descriptors = [], {}, {}
        for line in assembly.partition(".amdgpu_metadata")[0].splitlines():
            line = line.partition(";")[0].strip()
            name, _, rest = line.replace("\t", " ").partition(" ")
            if line.endswith(":"):
                self.labels[line[:-1]] = len(self.instructions)
            elif name == ".amdhsa_kernel":
                descriptor = self.descriptors[rest] = {}
            elif name.startswith(".amdhsa_") and self.descriptors and rest.isdigit():
                descriptor[name.removeprefix(".amdhsa_")] = int(rest)
            elif line and not line.startswith("."):
                self.instructions.append(_instruction(name, rest, line))


def _instruction(name, rest, line):
    modifiers = {key or flag: value for key, value, flag in _MODIFIER.findall(f" {rest}")}
    pieces = re.split(r",\s*(?![^(]*\))", _MODIFIER.sub("", f" {rest}").strip())
    return Instruction(
        _ENCODING.sub("", name), [_operand(piece) for piece in pieces if piece], modifiers, line
    )


def _operand(text):
    register = text.strip("-|")  # Signs and absolute values apply to floats alone.
    if found := _REGISTERS.fullmatch(register):
        first, last = int(found[2] or found[3]), int(found[2] or found[4])
        return Operand(found[1], first, last - first + 1)
    if register in _SPECIAL:
        return Operand("s", _SPECIAL[register], 2)
    if register in _SPECIAL_HALVES:
        return Operand("s", _SPECIAL_HALVES[register])
    if text == "m0":
        return Operand("s", NULL + 1)
    if text in ("null", "off"):
        return Operand("integer", 0)
    if re.fullmatch(r"-?(?:0x[0-9a-f]+|\d+)", text):
        return Operand("integer", int(text, 0))
    if re.fullmatch(r"-?\d+\.\d+", text):
        return Operand("float", float(text))
    return Operand("text", text)


def float_bits(value, width):
    return int.from_bytes(struct.pack({16: "<e", 32: "<f", 64: "<d"}[width], value), "little")
