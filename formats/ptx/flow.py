"""Cuts a function's body into basic blocks."""

from dataclasses import dataclass, field

from formats.ptx.body import Body, Label, Transfer
from formats.ptx.calls import Calls
from formats.ptx.text import Text
from schemas.limits import MAX_OPS


@dataclass(slots=True, eq=False)
class BasicBlock:
    """The statements from `start` to `end`, without the label before and the branch after them.

    `first` and `last` delimit its share of the body's instructions.
    """

    id: str
    start: int
    first: int
    end: int = 0
    last: int = 0
    calls: list[Transfer] = field(default_factory=list)
    successors: list["BasicBlock"] = field(default_factory=list)
    ends_thread: bool = False
    # The branch or guarded statement that picks the successor.
    terminator: Transfer | None = None
    # A block that stands for the taken side of a guarded `call`, `ret` or `exit`.
    guarded_by: Transfer | None = None


def basic_blocks(text: Text, body: Body, calls: Calls) -> list[BasicBlock]:
    """In the order of the text, entry first. A label that nothing jumps to starts no block."""
    return _Cutter(text, body, calls).blocks


class _Cutter:
    def __init__(self, text: Text, body: Body, calls: Calls) -> None:
        self.blocks: list[BasicBlock] = []
        self._text, self._calls = text, calls
        self._id_counts: dict[str, int] = {}
        self._labelled: dict[Label, BasicBlock] = {}
        self._branches: list[tuple[BasicBlock, Transfer]] = []
        self._open("entry", body.start + 1, 0)
        for event in body.events:
            if isinstance(event, Transfer):
                self._transfer(event)
            elif event.is_target:
                self._label(event)
        self._close(body.end - 1, len(body.offsets))
        self._link_branches()
        if self._is_dead_and_empty():
            self.blocks.pop()

    def _open(self, name: str, start: int, first: int) -> BasicBlock:
        """A name's later blocks are `name+1`, `name+2` and so on, which no label can be."""
        count = self._id_counts.get(name, 0)
        self._name, self._id_counts[name] = name, count + 1
        self.blocks.append(block := BasicBlock(f"{name}+{count}" if count else name, start, first))
        self._is_reached = True
        return block

    def _close(self, end: int, last: int) -> BasicBlock:
        block = self.blocks[-1]
        block.end, block.last = end, last
        return block

    def _is_dead_and_empty(self) -> bool:
        block = self.blocks[-1]
        return not self._is_reached and block.first == block.last and not block.calls

    def _label(self, label: Label) -> None:
        before = self._close(label.start, label.rank)
        if self._is_dead_and_empty():
            self.blocks.pop()
        self._labelled[label] = block = self._open(label.name, label.end, label.rank)
        before.successors.append(block)

    def _transfer(self, transfer: Transfer) -> None:
        kind, rank = transfer.kind, transfer.rank
        if kind in ("bra", "brx"):
            block = self._close(transfer.start, rank)
            block.terminator = transfer
            self._branches.append((block, transfer))
            self._continue_after(transfer, [block] if transfer.guard else [])
            return
        falling = []
        if transfer.guard:
            falling.append(fork := self._close(transfer.start, rank))
            fork.terminator = transfer
            fork.successors.append(self._open(self._name, transfer.start, rank))
            self.blocks[-1].guarded_by = transfer
        if kind == "call":
            self.blocks[-1].calls.append(transfer)
            callee = self._calls.callees[transfer]
            if not (callee and callee.never_returns):
                if falling:
                    self._continue_after(transfer, [*falling, self._close(transfer.end, rank)])
                return
        self._close(transfer.end if kind == "call" else transfer.start, rank).ends_thread = kind != "ret"
        self._continue_after(transfer, falling)

    def _continue_after(self, transfer: Transfer, predecessors: list[BasicBlock]) -> None:
        block = self._open(self._name, transfer.end, transfer.rank)
        self._is_reached = bool(predecessors)
        for predecessor in predecessors:
            predecessor.successors.append(block)

    def _link_branches(self) -> None:
        edges = 0
        for block, branch in self._branches:
            labels = self._targets(branch)
            if (edges := edges + len(labels)) > MAX_OPS:
                self._text.fail(branch.start, f"this function has more than {MAX_OPS:,} branch targets")
            try:
                block.successors[:0] = [self._labelled[label] for label in labels]
            except KeyError:
                self._text.fail(branch.start, "this branch goes to a label that names no instruction")

    def _targets(self, branch: Transfer) -> list[Label]:
        if branch.kind == "bra" and "," not in branch.operands:
            return branch.targets
        if table := branch.targets[0].table:
            if table.targets:
                return sorted(table.targets, key=lambda label: label.start)
        elif branch.kind == "bra":
            return branch.targets
        self._text.fail(branch.start, "an indirect branch needs a .branchtargets list")
