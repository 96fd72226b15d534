"""Lets LLVM's own parser and verifier say what is valid, and finds the line that they complain of.

LLVM runs in a child process, because it answers some bad input by aborting or by overflowing its stack.
"""

import re
import subprocess
import sys
from difflib import SequenceMatcher
from pathlib import Path

import llvmlite  # noqa: F401  # Only the child uses it, but a missing extra must show as an ImportError here.

from formats.llvm.dialects import in_current_dialect
from formats.llvm.syntax import BRACKET, NAME
from schemas.errors import InputError

_PARSER_ERROR = re.compile(r"^<string>:(\d+):\d+: error: (.*)", re.MULTILINE)
_QUOTED_NAME = re.compile(rf"[@%!]{NAME}")
_MOST_QUOTES = 8
_MOST_CANDIDATES = 200
_COMPARED_LENGTH = 200


def check_input(text: str) -> None:
    if "\0" in text:  # llvmlite would take it for the end of the text.
        raise InputError.at_line(_line_at(text, text.index("\0")), "a NUL byte: this is not textual LLVM IR")
    complaint = _complaint(text)
    if complaint is None:
        return
    if parser_error := _PARSER_ERROR.search(complaint):
        raise InputError.at_line(int(parser_error[1]), parser_error[2].strip())
    if not complaint:
        raise InputError.at_line(
            _deepest_line(text), "LLVM's parser crashed; is this line nested too deeply?"
        )
    raise InputError.at_line(_quoted_line(complaint, text), complaint.partition("\n")[0])


def check_output(output: str, original: str) -> None:
    """Some rare constructs forbid an edit, such as a convergence token. Invalid IR never leaves."""
    complaint = _complaint(output)
    if complaint is not None:
        parser_error = _PARSER_ERROR.search(complaint)
        reason = parser_error[2] if parser_error else complaint.partition("\n")[0]
        raise InputError.at_line(_quoted_line(complaint, original), f"the plan cannot be applied: {reason}")


def _complaint(text: str) -> str | None:
    # -P keeps this folder's modules from hiding others of the same name.
    command = [sys.executable, "-P", str(Path(__file__).with_name("llvm_process.py"))]
    child = subprocess.run(
        command, input=in_current_dialect(text).encode(errors="replace"), capture_output=True, check=False
    )
    complaint = child.stderr.decode(errors="replace").strip()
    if complaint.startswith("Traceback"):
        raise RuntimeError(f"LLVM could not be run:\n{complaint}")
    return complaint if child.returncode else None


def _quoted_line(complaint: str, text: str) -> int:
    """The verifier gives no position, but it prints the values at fault, in its own spelling."""
    lines = [line.strip() for line in text.split("\n")]
    quotes = [quote.strip() for quote in complaint.split("\n", _MOST_QUOTES + 1)[1 : _MOST_QUOTES + 1]]
    quotes = [quote for quote in quotes if quote and not quote.startswith("LLVM ERROR")]
    for quote in quotes:
        if lines.count(quote) == 1:
            return lines.index(quote) + 1
    for quote in [*quotes, complaint.partition("\n")[0]]:
        if candidates := _lines_like(quote, lines):
            start = quote[:_COMPARED_LENGTH]
            ratios = [SequenceMatcher(None, start, lines[n][:_COMPARED_LENGTH]).ratio() for n in candidates]
            return candidates[ratios.index(max(ratios))] + 1
    return 1


def _lines_like(quote: str, lines: list[str]) -> list[int]:
    """Those that start as `quote` does, or failing that, those that hold the first name in it."""
    start = " ".join(quote.split()[:3])
    found = [n for n, line in enumerate(lines) if line.startswith(start)]
    if not found and (name := _QUOTED_NAME.search(quote)):
        mention = re.compile(re.escape(name[0]) + r"(?![-\w$.])")
        found = [n for n, line in enumerate(lines) if mention.search(line)]
    return found[:_MOST_CANDIDATES]


def _deepest_line(text: str) -> int:
    depth = deepest = position = 0
    for bracket in BRACKET.finditer(text):
        depth += (bracket.lastgroup == "open") - (bracket.lastgroup == "close")
        if depth > deepest:
            deepest, position = depth, bracket.start()
    return _line_at(text, position)


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
