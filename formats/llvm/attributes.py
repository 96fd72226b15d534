"""Function attributes: finding them, and what they say about the mode."""

import re

from formats.llvm.dialects import DENORMAL_ENVIRONMENT, F32_DENORMAL, GENERAL_DENORMAL, in_current_dialect
from formats.llvm.ir import DYNAMIC, Attributes, File, Function, Statement, Values
from formats.llvm.syntax import STRING, name_of, words
from schemas.errors import InputError

_NOT_ATTRIBUTES = "section|partition|comdat|gc|prefix|prologue|personality|to"
ATTRIBUTE = re.compile(
    rf"(#\d++|{STRING}|align\s+\d++|(?!(?:{_NOT_ATTRIBUTES})\b)\w++)"
    rf"(?:\s*=\s*(?:{STRING}|\w++)|\s*\([^)]*\))?"
)
_RUN = re.compile(rf"(?:\s*{ATTRIBUTE.pattern})*+")

# All that promise something about a callee's effects, in the spelling of any LLVM version.
EFFECT_PROMISES = words(
    "memory readnone readonly writeonly argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly "
    "speculatable"
)

_DENORMAL_VALUE = {"": "preserve", "ieee": "preserve", "preserve-sign": "flush", "dynamic": DYNAMIC}


def attributes_at(statement: Statement, offset: int) -> Attributes:
    run = _RUN.match(statement.rest, offset)
    assert run
    return Attributes(statement.rest_start + offset, run[0])


def expand(attributes: Attributes, file: File) -> dict[str, str]:
    """Each attribute's whole text by its key, with the groups written out."""
    own: dict[str, str] = {}
    grouped: dict[str, str] = {}
    for attribute in ATTRIBUTE.finditer(attributes.text):
        if attribute[1].startswith("#"):
            grouped |= file.attribute_groups.get(int(attribute[1][1:]), {})
        else:
            own[attribute[1]] = attribute[0]
    return own | grouped  # as in LLVM's parser, where a group has the last word


def group_members(text: str) -> dict[str, str]:
    return {member[1]: member[0] for member in ATTRIBUTE.finditer(text)}


def default_mode(function: Function, file: File) -> Values:
    """The mode that LLVM assumes throughout a function. A denormal field may be `DYNAMIC`."""
    attributes = expand(function.attributes, file)
    attributes |= group_members(in_current_dialect(attributes.get(DENORMAL_ENVIRONMENT, "")))
    general = attributes.get(GENERAL_DENORMAL, "")
    return {
        "denormal_f32": _denormal_mode(function, attributes.get(F32_DENORMAL, general)),
        "denormal_f16f64": _denormal_mode(function, general),
        "rounding_f32": "nearest",
        "rounding_f16f64": "nearest",
    }


def _denormal_mode(function: Function, attribute: str) -> str:
    value = str(name_of(attribute.partition("=")[2].strip() or '""'))
    modes = {_DENORMAL_VALUE.get(side) for side in value.split(",")}
    mode = modes.pop()
    if modes or mode is None:
        raise InputError.at_line(
            function.header.line,
            f"{attribute} cannot be planned: inputs and outputs must both be ieee, preserve-sign or dynamic",
        )
    # The back end starts a kernel that names no mode with denormals on.
    return "preserve" if mode == DYNAMIC and function.is_kernel else mode
