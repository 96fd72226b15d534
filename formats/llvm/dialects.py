"""Spellings from other versions of LLVM that the one in llvmlite rejects. The output keeps them."""

import re

from formats.llvm.ir import Values
from formats.llvm.syntax import STRING

# From LLVM 23 on, one attribute takes the place of the two strings.
DENORMAL_ENVIRONMENT = "denormal_fpenv"
GENERAL_DENORMAL, F32_DENORMAL = '"denormal-fp-math"', '"denormal-fp-math-f32"'
DENORMAL_KEYS = (DENORMAL_ENVIRONMENT, GENERAL_DENORMAL, F32_DENORMAL)
_DENORMAL_SPELLING = {"preserve": "ieee", "flush": "preserve-sign"}

_RENAMED = {", inrange i": ", i", "cc: DW_CC_LLVM_OpenCLKernel": "cc: DW_CC_LLVM_DeviceKernel"}
_FOREIGN = (
    rf"{STRING}|;.*|{'|'.join(_RENAMED)}|(?<![-\w$.@%]){DENORMAL_ENVIRONMENT}\s*\((?P<modes>[\w\s,:|]++)\)"
)


def denormal_attributes(mode: Values, as_environment: bool) -> list[str]:
    general, f32 = _DENORMAL_SPELLING[mode["denormal_f16f64"]], _DENORMAL_SPELLING[mode["denormal_f32"]]
    if as_environment:
        return [f"{DENORMAL_ENVIRONMENT}({general}, float: {f32})".replace("-", "")]
    return [f'{GENERAL_DENORMAL}="{general},{general}"', f'{F32_DENORMAL}="{f32},{f32}"']


def in_current_dialect(text: str) -> str:
    """Every line keeps its number."""
    if not any(spelling in text for spelling in (*_RENAMED, DENORMAL_ENVIRONMENT)):
        return text
    return re.sub(_FOREIGN, _respelt, text)


def _respelt(match: re.Match[str]) -> str:
    if not match["modes"]:
        return _RENAMED.get(match[0], match[0])
    strings = []
    for mode in "".join(match["modes"].split()).split(","):
        key = F32_DENORMAL if mode.startswith("float:") else GENERAL_DENORMAL
        value = re.sub("(?=sign|zero)", "-", mode.removeprefix("float:")).replace("|", ",")
        strings.append(f'{key}="{value}"')
    return " ".join(strings) + "\n" * match[0].count("\n")
