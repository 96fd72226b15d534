"""The lexical rules of LLVM IR, for text that LLVM has already accepted.

llvmlite tells neither positions nor most of what an instruction holds, and it cannot edit. So the text
itself is scanned and edited, which also keeps its comments and its version's dialect.
"""

import re
from collections.abc import Iterator

STRING = r'"[^"]*+"'
WORD = r"[-\w$.]++"
NAME = rf"(?:{WORD}|{STRING})"

# `%7` and `%"7"` are different values, so a number is kept as an int.
Name = int | str

# Each of these skips strings, and gives a name as its only group.
LABEL = re.compile(rf"{STRING}|%{NAME}|\blabel\s*%({NAME})")
LOCAL = re.compile(rf"{STRING}|%({NAME})")
GLOBAL = re.compile(rf"{STRING}|@({NAME})")

BRACKET = re.compile(rf"{STRING}|(?P<open>[(\[{{<])|(?P<close>[)\]}}>])|(?P<comma>,)")


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CALLS = words("call invoke callbr")
TERMINATORS = words(
    "br switch ret unreachable indirectbr invoke callbr resume catchswitch catchret cleanupret"
)
_OTHER_OPCODES = words("""
    fneg add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor
    extractelement insertelement shufflevector extractvalue insertvalue alloca load store fence cmpxchg
    atomicrmw getelementptr trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr
    inttoptr bitcast addrspacecast icmp fcmp phi select freeze call va_arg landingpad catchpad cleanuppad
""")
_KEYWORDS = words("define declare attributes source_filename module uselistorder uselistorder_bb")


def _any_of(choices: list[str]) -> str:
    """An alternation grouped by first letter, which `re` matches about twice as fast as a flat one."""
    initials = sorted({word[0] for word in choices})
    return "|".join(f"{c}(?:{'|'.join(word[1:] for word in choices if word[0] == c)})" for c in initials)


# Line ends mean nothing in IR: a statement runs until the next one starts. An opcode that is followed by
# a parenthesis starts a constant expression instead; `nofpclass(sub)` and `atomicrmw add` hold none.
_OPCODE = rf"""(?:{_any_of(sorted(TERMINATORS | _OTHER_OPCODES | _KEYWORDS))}|target(?=\s+[td]))
    (?![-\w$.:])(?!(?:\s+(?:inbounds|inrange|nu[sw]+|nsw))*+\s*+\()"""
_NUMBER = r"-?\d++(?:\.\d*+(?:[eE][-+]?\d++)?)?"  # It ends at a letter, even with no space.
_TAIL_CALL = r"(?:must|no)?tail\s+"
_HEAD = rf"""(?:[%@!$^]{NAME}\s*+=|\#dbg_|(?:{NAME}:\s*+)?(?:{_TAIL_CALL})?{_OPCODE}
    |{NAME}:\s*+(?:%{NAME}\s*+=|\#dbg_))"""
STATEMENT = re.compile(
    rf"""(?:(?P<label>{NAME}):\s*+)?
    (?P<statement>
        (?:(?P<result>[%@!$^]{NAME})\s*+=\s*+)?
        (?P<head>{_TAIL_CALL}|)
        (?P<opcode>atomicrmw(?=\s)|\#dbg_|{_OPCODE})?
        (?P<rest>
            (?:(?<=atomicrmw)(?:\s+volatile)?\s+{WORD})?
            (?:[\s,()\[\]{{}}<>*=:|+]++|nofpclass\s*\([^)]*\)|(?!{_HEAD})(?:[%@!$^\#]?(?:{_NUMBER}|{NAME})|\S))*+
    ))""",
    re.VERBOSE,
)

_CODE_THEN_COMMENT = re.compile(rf'((?:[^";/]++|{STRING}|/(?!\*))*+)(;[^\r\n]*+|/\*.*?\*/)?', re.DOTALL)
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|\\)")


def blank_comments(text: str) -> str:
    """Every position stays as it is in `text`."""
    return _CODE_THEN_COMMENT.sub(lambda match: match[1].ljust(len(match[0])), text)


def names_in(pattern: re.Pattern[str], text: str) -> list[Name]:
    return [name_of(spelling) for spelling in pattern.findall(text) if spelling]


def name_of(spelling: str) -> Name:
    """What a name without its sigil stands for. Bytes that are not UTF-8 become surrogates."""
    if spelling[0] != '"':
        return int(spelling) if spelling.isdigit() else spelling
    raw = _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), spelling[1:-1].encode())
    return raw.decode(errors="surrogateescape")


def id_of(name: Name) -> str:
    """The name in a module. Quotes keep `%"7"` apart from `%7`, and odd bytes out of the JSON."""
    if isinstance(name, int) or (name.isprintable() and not name.isdigit() and '"' not in name):
        return str(name)
    raw = name.encode(errors="surrogateescape")
    return '"{}"'.format(re.sub(rb'[^ -~]|["\\]', lambda byte: rb"\%02X" % byte[0][0], raw).decode())


def split_commas(text: str) -> list[str]:
    """Splits at the commas that are outside brackets and strings."""
    pieces, start, depth = [], 0, 0
    for token in BRACKET.finditer(text):
        if token.lastgroup == "open":
            depth += 1
        elif token.lastgroup == "close":
            depth -= 1
        elif token.lastgroup == "comma" and not depth:
            pieces.append(text[start : token.start()].strip())
            start = token.end()
    last = text[start:].strip()
    return [*pieces, last] if last else pieces


def outer_brackets(text: str) -> Iterator[tuple[int, int]]:
    """The span of each outermost pair of brackets, up to the first comma outside them."""
    start = depth = 0
    for token in BRACKET.finditer(text):
        if token.lastgroup == "open":
            start = start if depth else token.start()
            depth += 1
        elif token.lastgroup == "close":
            depth -= 1
            if not depth:
                yield start, token.end()
        elif token.lastgroup == "comma" and not depth:
            return
