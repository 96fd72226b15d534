"""Collects edits to a file's text, and makes them all at once. Whatever they do not touch stays as it is."""

import re
from collections.abc import Collection, Iterable
from itertools import count

from formats.llvm.attributes import ATTRIBUTE, expand
from formats.llvm.ir import Attributes, File

_IN_WORD = re.compile(r"[-\w$.]")


class Editor:
    def __init__(self, file: File) -> None:
        self.file = file
        self._newline = "\r\n" if "\r\n" in file.text else "\n"
        self._edits: list[tuple[int, int, str]] = []
        self._blocks: list[tuple[int, int, str]] = []
        self._attributes: dict[Attributes, tuple[dict[str, None], set[str]]] = {}
        self._declarations: dict[str, str] = {}
        self._definitions: list[str] = []
        self._groups: dict[str, int] = {}
        self._group_numbers = count(max(file.attribute_groups, default=-1) + 1)
        # New names are numbered on from those of any earlier run.
        taken = map(int, re.findall(r"\bmode\.(\d{1,18})\b", file.code))
        self._numbers = count(max(taken, default=0) + 1)

    def new_name(self) -> str:
        return f"%mode.{next(self._numbers)}"

    def replace(self, start: int, end: int, text: str) -> None:
        """Insertions at one place keep their order, and come before a replacement there."""
        if text and not text[0].isspace() and _IN_WORD.match(self.file.code, max(start - 1, 0)):
            text = f" {text}"
        if text and not text[-1].isspace() and _IN_WORD.match(self.file.code, end):
            text = f"{text} "
        self._edits.append((start, end, text.replace("\n", self._newline)))

    def insert_before(self, position: int, lines: Iterable[str]) -> None:
        """`position` is the start of an instruction."""
        self.replace(position, position, "".join(f"{line}\n  " for line in lines))

    def insert_after(self, position: int, lines: Iterable[str]) -> None:
        """`position` is the end of an instruction."""
        self.replace(position, position, "".join(f"\n  {line}" for line in lines))

    def insert_block(self, position: int, lines: Iterable[str]) -> None:
        """`position` is the start of a block, and without a label also that of its first instruction."""
        text = "\n" + "\n  ".join(lines) + "\n\n"
        self._blocks.append((position, position, text.replace("\n", self._newline)))

    def declare(self, name: str, returned: str, parameters: str, comment: str = "") -> None:
        if name not in self.file.functions:
            self._declarations[name] = (
                f"declare {returned} @{name}({parameters}){comment and f' ; {comment}'}"
            )

    def define(self, *lines: str) -> None:
        self._definitions += lines

    def change_attributes(
        self, attributes: Attributes, add: Iterable[str] = (), remove: Collection[str] = ()
    ) -> None:
        """`remove` holds keys. Groups are shared, so one that loses a member is copied."""
        added, removed = self._attributes.setdefault(attributes, ({}, set()))
        added.update(dict.fromkeys(add))
        removed.update(remove)

    def result(self) -> str:
        for attributes, (added, removed) in self._attributes.items():
            self._rewrite_attributes(attributes, added, removed)
        text, pieces, copied = self.file.text, [], 0
        for start, end, replacement in sorted(self._blocks + self._edits, key=lambda edit: edit[:2]):
            assert start >= copied, "two edits overlap"
            pieces += [text[copied:start], replacement]
            copied = end
        groups = [f"attributes #{number} = {{ {members} }}" for members, number in self._groups.items()]
        appended = [*self._definitions, *self._declarations.values(), *groups]
        return "".join([*pieces, text[copied:], self._newline.join(["", *appended, ""]) if appended else ""])

    def _rewrite_attributes(self, attributes: Attributes, added: Iterable[str], removed: set[str]) -> None:
        present = expand(attributes, self.file)
        kept = [self._without(match[0], removed) for match in ATTRIBUTE.finditer(attributes.text)]
        new = [attribute for attribute in added if attribute not in present]
        if new or not removed.isdisjoint(present):
            text = "".join(f" {attribute}" for attribute in [*new, *kept] if attribute)
            self.replace(attributes.start, attributes.end, text or " ")

    def _without(self, attribute: str, removed: set[str]) -> str:
        """`attribute` may be a group."""
        members = expand(Attributes(0, attribute), self.file)
        if removed.isdisjoint(members):
            return attribute
        rest = " ".join(text for key, text in members.items() if key not in removed)
        if rest and rest not in self._groups:
            self._groups[rest] = next(self._group_numbers)
        return rest and f"#{self._groups[rest]}"
