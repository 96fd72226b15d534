"""Puts new blocks on edges: redirects the branches, and repairs the phis of the old target."""

from collections import defaultdict
from typing import NamedTuple

from formats.llvm.editor import Editor
from formats.llvm.ir import Block, Statement
from formats.llvm.syntax import LABEL, Name, name_of, outer_brackets, split_commas
from schemas.errors import InputError


class EdgeBlock(NamedTuple):
    """`code` runs on every edge from one of `sources` to `target`."""

    target: Block
    sources: list[Block]
    code: list[str]


def insert_blocks(editor: Editor, blocks: list[EdgeBlock]) -> None:
    """For all the new blocks of one function."""
    by_target: dict[Block, dict[str, EdgeBlock]] = defaultdict(dict)
    redirected: dict[Block, dict[Name, str]] = defaultdict(dict)
    for block in blocks:
        label = editor.new_name()
        by_target[block.target][label] = block
        for source in block.sources:
            redirected[source][block.target.name] = label
    for source, labels in redirected.items():
        _redirect(editor, source.terminator, labels)
    for target, labelled in by_target.items():
        through = {source.name: label for label, block in labelled.items() for source in block.sources}
        phis: dict[str, list[str]] = {label: [] for label in labelled}
        for phi in target.phis:
            _split_phi(editor, phi, through, phis)
        for label, block in labelled.items():
            lines = [f"{label[1:]}:", *phis[label], *block.code, f"br label {target.spelling}"]
            editor.insert_block(target.start, lines)


def _redirect(editor: Editor, terminator: Statement, labels: dict[Name, str]) -> None:
    if terminator.opcode == "indirectbr":
        raise InputError.at_line(
            terminator.line, "a write is needed on an edge of this indirectbr; use a switch"
        )
    for match in LABEL.finditer(terminator.rest):
        if match[1] and (label := labels.get(name_of(match[1]))):
            editor.replace(
                terminator.rest_start + match.start(1) - 1, terminator.rest_start + match.end(1), label
            )


def _split_phi(editor: Editor, phi: Statement, through: dict[Name, str], phis: dict[str, list[str]]) -> None:
    """Moves the values from redirected edges into a phi of their new block, which it adds to `phis`."""
    first, *others = split_commas(phi.rest)
    opening = [*outer_brackets(first)][-1][0]
    type, kept, attachments = first[:opening].strip(), [], []
    moved = defaultdict(list)
    for entry in [first[opening:], *others]:
        if entry.startswith("!"):
            attachments.append(entry)
        elif label := through.get(name_of(split_commas(entry[1:-1])[1][1:])):
            moved[label].append(entry)
        else:
            kept.append(entry)
    for label, entries in moved.items():
        name = editor.new_name()
        phis[label].append(f"{name} = phi {type} {', '.join(entries)}")
        kept.append(f"[ {name}, {label} ]")
    editor.replace(phi.rest_start, phi.end, f" {type} {', '.join(kept + attachments)}")
