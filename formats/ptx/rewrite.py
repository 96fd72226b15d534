"""Writes a plan into the text: statements in their new order, and everything else as comments."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from operator import itemgetter

from formats.ptx.flow import BasicBlock
from formats.ptx.function import FunctionReader, Placed
from formats.ptx.section import Section
from formats.ptx.syntax import LINE_INFO, LOC, NAME, compiled
from formats.ptx.text import Text
from schemas.mode import FIELDS
from schemas.plan import FunctionPlan

MARK = "// modeplan:"

_EARLIER_COMMENT = re.compile(rf"^[ \t]*+{MARK} [^\n*]*+\n", re.MULTILINE)
_REST_OF_LINE = re.compile(r"(?:[ \t]*+//[^\n]*(?<!\r))?")
_BLANK_TO_LINE_END = re.compile(r"[ \t]*+\r?\n")
_MARKER = compiled(rf"(?P<loc>{LOC})|{LINE_INFO}|{NAME}\s*+:")


class Rewriter:
    """Collects the changes to each function, and makes them all at once."""

    def __init__(self, text: Text) -> None:
        self._original, self._code = text.original, text.code
        self._newline = "\r\n" if "\r\n" in text.original else "\n"
        # The start and end of some text, and what replaces it.
        self._edits: list[tuple[int, int, str]] = []

    def result(self) -> str:
        pieces: list[str] = []
        position = 0
        for start, end, replacement in sorted(self._edits, key=itemgetter(0, 1)):
            pieces += self._copy(position, start), replacement
            position = end
        return "".join([*pieces, self._copy(position, len(self._original))])

    def start_in(self, brace: int, mode: Mapping[str, object]) -> None:
        self._comment_after(brace + 1, f"initial {_spelled(mode)}")

    def change(self, function: FunctionReader, plan: FunctionPlan) -> None:
        orders = {order["block"]: order["ops"] for order in plan.get("orders") or ()}
        writes: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for write in plan.get("writes") or ():
            writes[write["block"], write["before"]].append(f"set {_spelled(write['set'])}")
        prologues: defaultdict[str, list[str]] = defaultdict(list)
        for prologue in plan.get("prologues") or ():
            edges = f"from {', '.join(prologue['from'])} to {prologue['block']}"
            prologues[prologue["block"]].append(f"on the way {edges}, set {_spelled(prologue['set'])}")
        for block in function.blocks:
            for comment in prologues.get(block.id, ()):
                self._comment_after(block.start, comment)
            ops = function.ops(block)
            order = orders.get(block.id, range(len(ops)))
            self._change_block(block, [(ops[n], writes[block.id, new]) for new, n in enumerate(order)])
            for comment in writes.get((block.id, len(ops)), ()):
                self._comment_before(block.end, _condition(block) + comment)

    def _change_block(self, block: BasicBlock, ops: list[tuple[Placed, list[str]]]) -> None:
        sections: defaultdict[Section, dict[int, list[str]]] = defaultdict(dict)
        for placed, comments in ops:
            if placed.section is None:
                when = "within the next instruction, " if placed.is_later_step else _condition(block)
                for comment in comments:
                    self._comment_before(placed.offset, when + comment)
            else:
                first, *others = placed.leaders
                sections[placed.section] |= {first: comments} | {leader: [] for leader in others}
        for section, comments_by_leader in sections.items():
            self._rearrange(section, comments_by_leader)

    def _rearrange(self, section: Section, comments: dict[int, list[str]]) -> None:
        """`comments` has every leader, in the new order."""
        order, statements = section.arrange(comments), section.statements
        # The section's first op also stands for the statements before it, which need only the common mode.
        comments[order[0]] = comments.pop(next(iter(comments)))
        if order == sorted(order):
            for n, texts in comments.items():
                for comment in texts:
                    self._comment_before(statements[n].start, comment)
            return
        start, end = statements[0].start, self._past_comment(statements[-1].end)
        indent = self._indent(start)
        lines = self._newline.join(self._lines(section, order, comments, indent)).removeprefix(indent)
        # The last line may end in a comment, which must not swallow what followed on the same line.
        ending = "" if _BLANK_TO_LINE_END.match(self._original, end) else self._newline
        self._edits.append((start, end, lines + ending))

    def _lines(
        self, section: Section, order: list[int], comments: dict[int, list[str]], indent: str
    ) -> Iterator[str]:
        """Labels and `.loc` lines keep their order, since debug information refers to them.

        Each statement is preceded by its own `.loc` again if another has come between.
        """
        statements = section.statements
        ends = [self._past_comment(statement.end) for statement in statements]
        gaps = [self._gap(end, statement.start) for end, statement in zip(ends, statements[1:], strict=False)]
        gaps.insert(0, ([], []))
        current = self._loc_before(statements[0].start)
        locs: list[str] = []
        for markers, _ in gaps:
            locs.append(next((m[0] for m in markers[::-1] if m["loc"]), locs[-1] if locs else current))
        reached = 0
        for n in order:
            for marker in (marker for markers, _ in gaps[reached : n + 1] for marker in markers):
                text = self._original[marker.start() : marker.end()].rstrip()
                yield text if text.endswith(":") else indent + text
                current = marker["loc"] or current
            reached = max(reached, n + 1)
            if locs[n] not in (current, ""):
                yield indent + (current := locs[n])
            yield from (indent + remark for remark in gaps[n][1])
            yield from (f"{indent}{MARK} {comment}" for comment in comments.get(n, ()))
            yield indent + self._copy(statements[n].start, ends[n])

    def _gap(self, start: int, end: int) -> tuple[list[re.Match[str]], list[str]]:
        """The labels and line information between two statements, and the comments around them."""
        markers = list(_MARKER.finditer(self._code, start, end))
        bounds = [start, *(offset for marker in markers for offset in marker.span()), end]
        remarks = (self._copy(*span).strip() for span in zip(bounds[::2], bounds[1::2], strict=True))
        return markers, list(filter(None, remarks))

    def _loc_before(self, offset: int) -> str:
        count = bisect_left(self._locs, offset, key=itemgetter(0))
        return self._locs[count - 1][1] if count else ""

    @cached_property
    def _locs(self) -> list[tuple[int, str]]:
        return [(loc.start(), loc[0]) for loc in compiled(LOC).finditer(self._code)]

    def _comment_before(self, offset: int, comment: str) -> None:
        line_start = self._line_start(offset)
        line = f"{MARK} {comment}{self._newline}"
        if line_start is None:
            self._edits.append((offset, offset, f"{self._newline}\t{line}\t"))
        else:
            self._edits.append((line_start, line_start, (self._original[line_start:offset] or "\t") + line))

    def _comment_after(self, offset: int, comment: str) -> None:
        rest = _BLANK_TO_LINE_END.match(self._original, self._past_comment(offset))
        self._comment_before(rest.end() if rest else offset, comment)

    def _line_start(self, offset: int) -> int | None:
        """None if more than white space stands before the offset on its line."""
        while self._original[offset - 1] in " \t":
            offset -= 1
        return offset if self._original[offset - 1] == "\n" else None

    def _indent(self, offset: int) -> str:
        return self._original[self._line_start(offset) or offset : offset] or "\t"

    def _past_comment(self, offset: int) -> int:
        comment = _REST_OF_LINE.match(self._original, offset)
        return comment.end() if comment else offset

    def _copy(self, start: int, end: int) -> str:
        """The comments of an earlier plan are left out: they may no longer be true."""
        text = self._original[start:end]
        return _EARLIER_COMMENT.sub("", text) if MARK in text else text


def _condition(block: BasicBlock) -> str:
    guard = block.guarded_by.guard if block.guarded_by else None
    return f"if {''.join(guard.split())}, " if guard else ""


def _spelled(mode: Mapping[str, object]) -> str:
    return " ".join(f"{field}={mode[field]}" for field in FIELDS if mode.get(field))
