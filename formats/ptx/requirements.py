"""Looks a PTX opcode up in the requirement table."""

import re
from enum import IntEnum, auto
from functools import cache, lru_cache
from typing import NamedTuple, cast

from formats.ptx.requirement_table import BY_FTZ, BY_RND, CLASSES, TABLE, Row, Step
from schemas.mode import Mode, Rounding

ROUNDINGS: dict[str, Rounding] = {"rn": "nearest", "rz": "zero", "rm": "down", "rp": "up"}

# Wider than the types that exist, so that a misspelt or future one is refused rather than overlooked.
# `.f4e` is a byte order of `prmt`.
_FLOAT_TYPE = re.compile(r"(?!f4e$)(?:[bt]?f|fp|u?e\d+m|s\d+f)\d+\w*", re.IGNORECASE)
_OTHER_TYPE = re.compile(r"[usb]\d+(?:x\d)?|pred")
_FLOAT_MODIFIER = re.compile(r"r[nzmp]i?|rna|rs|(?:no)?ftz|approx")
_FLOAT_NAME = re.compile(r"fma|rcp|r?sqrt|sin|cos|tanh|ex2|lg2|testp|copysign")
_SLOT = re.compile(r"(\{?)\.([^.{}]+)")


class UnknownInstruction(ValueError):
    """A floating-point opcode that no row of the table describes."""


class Flushing(IntEnum):
    """Which of a file's f32 instructions flush denormals."""

    AS_WRITTEN = auto()
    ALWAYS = auto()  # on `sm_1x`
    BUT_FOR_WIDE_CVT = auto()  # Up to ISA 1.4, a `cvt` to or from 64 bits does only with `.ftz`.


class Opcode(NamedTuple):
    """An opcode's parts: `cvt.rn.f16.f32` is `cvt`, `{"rn"}` and `("f16", "f32")`."""

    name: str
    modifiers: frozenset[str]
    types: tuple[str, ...]

    @property
    def rounding(self) -> Rounding:
        return next((ROUNDINGS[word] for word in self.modifiers if word in ROUNDINGS), "nearest")


class Form(NamedTuple):
    """One form of a row. Each slot is the set of words that may fill it."""

    row: Row
    types: list[frozenset[str]]
    required: list[frozenset[str]]
    optional: list[frozenset[str]]
    is_open: bool

    def matches(self, opcode: Opcode) -> bool:
        slots = self.required + self.optional
        return (
            self._matches_types(opcode.types)
            and all(slot & opcode.modifiers for slot in self.required)
            and all(len(slot & opcode.modifiers) <= 1 for slot in slots)
            and all(self._ignores(word) for word in opcode.modifiers.difference(*slots))
        )

    def _matches_types(self, types: tuple[str, ...]) -> bool:
        if self.is_open and not self.types:
            return True
        return len(types) == len(self.types) and all(map(frozenset.__contains__, self.types, types))

    def _ignores(self, modifier: str) -> bool:
        return self.is_open and not _FLOAT_MODIFIER.fullmatch(modifier)


@lru_cache(maxsize=4096)
def steps(opcode: str, flushing: Flushing = Flushing.AS_WRITTEN) -> tuple[Mode, ...]:
    """The mode that each step of the instruction needs. The result is shared: copy before changing it."""
    parts = parse(opcode, flushing)
    row = row_of(parts)
    if row is None and _is_floating(parts):
        raise UnknownInstruction(_complaint(opcode, parts))
    return tuple(_resolved(step, parts) for step in row.steps) if row else ()


@lru_cache(maxsize=4096)
def parse(opcode: str, flushing: Flushing = Flushing.AS_WRITTEN) -> Opcode:
    """Splits an opcode. It has `.ftz` also where the target implies it."""
    name, *words = opcode.split(".")
    types = tuple(filter(_is_type, words))
    parts = Opcode(name, frozenset(words).difference(types), types)
    if flushing is Flushing.AS_WRITTEN or "f32" not in types:
        return parts
    if flushing is Flushing.BUT_FOR_WIDE_CVT and name == "cvt" and any(type.endswith("64") for type in types):
        return parts
    flushed = parts._replace(modifiers=parts.modifiers | {"ftz"})
    return flushed if row_of(flushed) else parts


def row_of(opcode: Opcode) -> Row | None:
    return next((form.row for form in _forms().get(opcode.name, ()) if form.matches(opcode)), None)


def _resolved(step: Step, opcode: Opcode) -> Mode:
    chosen = {BY_FTZ: "flush" if "ftz" in opcode.modifiers else "preserve", BY_RND: opcode.rounding}
    return cast(Mode, {field: chosen.get(value, value) for field, value in step.items()})


def _is_type(word: str) -> bool:
    return bool(_FLOAT_TYPE.fullmatch(word) or _OTHER_TYPE.fullmatch(word))


def _is_floating(opcode: Opcode) -> bool:
    return (
        any(map(_FLOAT_TYPE.fullmatch, opcode.types))
        or any(map(_FLOAT_MODIFIER.fullmatch, opcode.modifiers))
        or bool(_FLOAT_NAME.fullmatch(opcode.name))
    )


def _complaint(text: str, opcode: Opcode) -> str:
    forms = _forms().get(opcode.name, [])
    known = frozenset().union(*(slot for form in forms for slot in form.required + form.optional))
    if not forms:
        cause = "the requirement table has no such instruction"
    elif (strange := opcode.modifiers - known) and not any(form.is_open for form in forms):
        cause = f"{opcode.name} has no modifier .{min(strange)[:40]}"
    else:
        cause = f"no form of {opcode.name} has these modifiers and types together"
    return f"unknown floating-point instruction '{text[:120]}': {cause}"


@cache
def _forms() -> dict[str, list[Form]]:
    """Each instruction name's forms, in the table's order."""
    forms: dict[str, list[Form]] = {}
    for row in TABLE:
        for text in row.forms.split():
            form = _form(row, text)
            for name in _words(re.split(r"[.{]", text)[0]):
                forms.setdefault(name, []).append(form)
    return forms


def _form(row: Row, text: str) -> Form:
    form = Form(row, [], [], [], "{.*}" in text)
    for brace, choices in _SLOT.findall(text.replace("{.*}", "")):
        words = _words(choices)
        slots = form.types if _is_type(words[0]) else form.optional if brace else form.required
        slots.append(frozenset(words))
    return form


def _words(choices: str) -> list[str]:
    return [word for choice in choices.split("/") for word in CLASSES.get(choice, choice).split("/")]
