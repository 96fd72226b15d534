"""Scans a function's body for control flow and for instructions that need a mode.

One regex steps over the statements that are neither, checking their shape, so Python never sees them.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from sys import intern

from formats.ptx import syntax
from formats.ptx.needs import Need, Needs
from formats.ptx.requirements import UnknownInstruction
from formats.ptx.syntax import GUARD, NAME, OPCODE, OPERANDS, compiled
from formats.ptx.text import Text

# Moves, and instructions on integers alone. The bound on the run bounds the regex engine's stack.
_NO_FLOAT = r"[a-z.]++(?<=\.[sub])\d\d(?:\.[su]\d\d)?|(?:mov|ld|st|selp)\.[\w.:]++"
_VARIABLE = rf"{syntax.STATE_SPACE}{syntax.QUALIFIERS}{NAME}[^\s;=]*+(?>(?:(?<=,)\s++[^\s;=]++)*);"
_SKIPPED = rf"(?>(?:(?:(?:{_NO_FLOAT})\s++(?!\.){OPERANDS};|{syntax.LOC}|{_VARIABLE})\s*+){{0,200}})"
_STATEMENT = compiled(
    rf"\s*+{_SKIPPED}(?:"
    rf"(?P<label>{NAME})\s*+:"
    rf"|(?P<instruction>(?P<guard>{GUARD})?(?P<opcode>{OPCODE})\s*+(?P<operands>{OPERANDS});)"
    r"|(?P<open>\{)|(?P<close>\})"
    r"|(?P<table>\.(?:branchtargets|calltargets|callprototype)\b[^;:]*+;)"
    rf"|(?P<ignored>{syntax.LINE_INFO}|{syntax.PRAGMA})"
    r"|(?P<other>))"
)
_CONTROL = frozenset(("bra", "brx", "call", "ret", "exit", "trap"))
_PROTOTYPE = compiled(r"\s*+\.callprototype")
_LABEL_RANGE = compiled(rf"({NAME})<(\d{{1,7}})>")


@dataclass(slots=True, eq=False)
class Label:
    """`rank` is the number of the body's instructions that come before it."""

    name: str
    start: int
    end: int
    rank: int
    is_target: bool = False
    # Set if the label names a list or a prototype, and no place in the code.
    table: "Transfer | None" = None


@dataclass(slots=True, eq=False)
class Transfer:
    """A branch, call, return or exit. `targets` are the labels that its operands name."""

    kind: str
    start: int
    end: int
    rank: int
    guard: str | None
    operands: str
    targets: list[Label] = field(default_factory=list)


@dataclass(slots=True)
class Body:
    """A function's braces, its labels and transfers, and its instructions that may need a mode."""

    start: int
    end: int = 0
    events: list[Label | Transfer] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    opcodes: list[str] = field(default_factory=list)


class BodyScanner:
    """Reads from an opening brace to its partner, and binds each branch to a label in scope."""

    def __init__(self, text: Text, needs: Needs, start: int) -> None:
        self.body = Body(start)
        self._text, self._needs = text, needs
        self._scopes: list[tuple[int, dict[str, Label]]] = [(start, {})]
        self._unbound: defaultdict[str, list[Transfer]] = defaultdict(list)
        self._ranged_labels = 0

    def scan(self, position: int) -> int | None:
        """Stops at the function's end (None), or at the offset of a statement that it cannot read."""
        at_most, offsets, opcodes = self._needs.at_most, self.body.offsets, self.body.opcodes
        for match in _STATEMENT.finditer(self._text.code, position):
            kind = match.lastgroup
            if kind == "instruction":
                opcode = match["opcode"]
                need = at_most.get(opcode)
                if need is None:
                    need = self._transfer_or_new_opcode(opcode, match)
                if need:
                    offsets.append(match.start(kind))
                    opcodes.append(intern(opcode))
            elif kind == "label":
                self._label(match[kind], match.start(kind), match.end())
            elif kind == "open":
                self._scopes.append((match.end(), {}))
            elif kind == "close":
                self._close_scope()
                if not self._scopes:
                    self._finish(match.end())
                    return None
            elif kind == "table":
                self._table(match[kind], match.start(kind))
            elif kind == "other":
                return match.end()
        raise AssertionError("the pattern matches everywhere")

    def _transfer_or_new_opcode(self, opcode: str, match: re.Match[str]) -> Need:
        start = match.start("instruction")
        kind = opcode.partition(".")[0].rstrip()
        if kind not in _CONTROL:
            try:
                return self._needs.learn(opcode)
            except UnknownInstruction as error:
                self._text.fail(start, str(error))
        operands = match["operands"]
        transfer = Transfer(kind, start, match.end(), len(self.body.offsets), match["guard"], operands)
        self.body.events.append(transfer)
        if kind in ("bra", "brx"):
            # An indirect branch names its list of targets last.
            self._unbound[operands.rpartition(",")[2].strip()].append(transfer)
        return 0

    def _label(self, name: str, start: int, end: int) -> None:
        labels = self._scopes[-1][1]
        # Some compilers repeat a prototype before each call that uses it.
        if name in labels and not _PROTOTYPE.match(self._text.code, end):
            self._text.fail(start, f"the label {name!r} is defined twice")
        self.body.events.append(label := Label(name, start, end, len(self.body.offsets)))
        labels.setdefault(name, label)

    def _table(self, statement: str, start: int) -> None:
        label = self.body.events[-1] if self.body.events else None
        if not isinstance(label, Label) or self._text.code[label.end : start].strip():
            self._text.fail(start, f"{statement.split()[0]} needs a label before it")
        self.body.events.pop()
        listed = statement.removeprefix(".branchtargets")
        label.table = Transfer("table", start, start + len(statement), 0, None, "")
        if listed != statement:
            for name in self._listed_labels(listed[:-1], start):
                self._unbound[name].append(label.table)

    def _listed_labels(self, listed: str, start: int) -> list[str]:
        names: list[str] = []
        for item in syntax.split_operands(listed):
            if numbered := _LABEL_RANGE.fullmatch(item):
                # Each label takes room in the file, which bounds what an honest range can hold.
                self._ranged_labels += int(numbered[2])
                if self._ranged_labels * len(numbered[1]) > len(self._text.code):
                    self._text.fail(start, f"{item} names more labels than the file holds")
                names += [f"{numbered[1]}{n}" for n in range(int(numbered[2]))]
            else:
                names.append(item)
        return names

    def _close_scope(self) -> None:
        opened, labels = self._scopes.pop()
        for name, label in labels.items():
            # Inner scopes have taken theirs, so the users since this scope opened are this label's.
            users = self._unbound.get(name)
            while users and users[-1].start >= opened:
                users.pop().targets.append(label)
                label.is_target = True

    def _finish(self, end: int) -> None:
        self.body.end = end
        unbound = [(user, name) for name, users in self._unbound.items() for user in users]
        labels = [event for event in self.body.events if isinstance(event, Label)] if unbound else []
        for user, name in sorted(unbound, key=lambda pair: pair[0].start):
            if user.kind != "bra" or "," not in user.operands or not labels:
                self._text.fail(user.start, f"there is no label {name!r} in scope")
            # ISA 2.x jumps through a table in memory, which may hold any of the function's labels.
            user.targets = labels
        for label in labels:
            label.is_target = True
