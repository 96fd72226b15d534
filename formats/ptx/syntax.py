"""The pieces of PTX's grammar that several stages match.

Every repeat is possessive or atomic, so no pattern backtracks and matching is linear in the text.
Groups use `(?>...)`, because early Python 3.11 releases mishandle a possessive repeat of a group.
"""

import re

NAME = r"[A-Za-z_$%][\w$]*+"
GUARD = rf"@\s*+!?\s*+{NAME}\s*+"
OPCODE = r"[a-z][\w.:]*+(?>(?:\s++\.[\w.:]++)*)"

# White space stands only beside punctuation. So a lost semicolon is an error, and does not
# silently make the next instruction part of this one's operands.
_WORD = r"[!-:<-?A-~]*+"
_GAP = (
    r"(?:(?<=[,\[{(+\-|!*/%<>=&^~?:])\s++"
    r"|\s++(?=[,;\]})+\-|*/<>=&^?:\[(]|!=|%\s|\.(?:[xyzw]|unified)\b)"
    r"|(?<=64\))\s++(?=\d))"
)
OPERANDS = rf"{_WORD}(?>(?:{_GAP}{_WORD})*)"

ATTRIBUTE = r"\.attribute\s*+\((?>(?:[^();]++|\([^();]*+\))*)\)"
LINKAGE = r"(?>(?:\.(?:visible|extern|weak|common)\b\s*+)*)"
# The directives before a declared name: `.shared .align 4 .b8`.
QUALIFIERS = rf"(?>(?:{ATTRIBUTE}\s*+|\.align\s++\w++\s*+|\.[\w:]++\s*+)*)"
STATE_SPACE = r"\.(?:reg|param|local|shared|global|const|tex)\b(?:\[\d++\])?\s*+"
PRAGMA = r'\.pragma\s*+"_*+"(?>(?:\s*+,\s*+"_*+")*)\s*+;'

# Line information: the only statements that end without a semicolon.
_POSITION = r"\s++\d++\s++\d++\s++\d++"
LOC = (
    rf"\.loc{_POSITION}"
    rf"(?>(?:\s*+,\s*+(?:inlined_at{_POSITION}|function_name\s++[\w$.]++(?:\s*+\+\s*+\d++)?))*)"
)
LINE_INFO = (
    rf"{LOC}"
    r'|\.file\s++\d++\s*+"_*+"(?>(?:\s*+,\s*+\w++)*)'
    r"|(?:@@\s*+DWARF|#[ \t]*+(?:line|file|\d))[^\n]*+"
)


def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


INSTRUCTION = compiled(rf"(?:@\s*+!?\s*+({NAME})\s*+)?({OPCODE})\s*+([^;]*+);")
# For bodies that the scanner has accepted: what lies between statements, and then one statement,
# as guard, opcode and operands. A brace and a declaration (`.reg .b32`) count as opcodes.
BETWEEN = rf"\s*+(?>(?:(?:{NAME}\s*+:|{LINE_INFO})\s*+)*)"
STATEMENT = compiled(
    rf"{BETWEEN}((?:@\s*+!?\s*+({NAME})\s*+)?([{{}}]|\.?{OPCODE}|\Z)(?:(?<![{{}}])\s*+([^;]*+);)?)"
)
SPACE = compiled(r"\s*+")
# The names in some operands; not the `x` of `%tid.x`, nor the tail of `0f3F800000`.
names_in = compiled(rf"(?<![\w.$]){NAME}").findall

_OPERAND = compiled(r"(?:[^,{\[(]++|\{[^}]*+\}?|\[[^\]]*+\]?|\([^)]*+\)?)+")


def split_operands(operands: str) -> list[str]:
    """The operands without white space. A vector, an address or a list is one operand."""
    operands = "".join(operands.split())
    if "{" in operands or "[" in operands or "(" in operands:
        return _OPERAND.findall(operands)
    return operands.split(",") if operands else []
