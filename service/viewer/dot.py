"""Writes a module and its plan as Graphviz: a cluster for each function, coloured by its busiest field."""

import html
from collections.abc import Iterator
from itertools import groupby

from schemas.mode import FIELDS, FieldName, Mode
from schemas.module import Module
from schemas.plan import Plan
from service.viewer.listing import Block, Function, Listing, Op, Site
from solver.modes import decode

_COLOURS = {
    "nearest": "#dbe9fb",
    "preserve": "#dbe9fb",
    "up": "#d3f0dc",
    "flush": "#cdeeee",
    "down": "#fcebc2",
    "zero": "#e8defa",
    "conflict": "#f9d6d5",
}
_MOST_ROWS = 40
_MOST_CHARACTERS = 120


def render_dot(module: Module, plan: Plan) -> str:
    """Graphviz source for a module and the plan made for it with `explain`."""
    lines = [
        "digraph modeplan {",
        '  graph [fontname="Helvetica", labeljust=l, color="#b8bfca"];',
        '  node [fontname="Courier", fontsize=10, shape=plain];',
        '  edge [fontname="Helvetica", fontsize=9];',
    ]
    listing = Listing(module, plan)
    names = [*listing.numbers]
    for number, function in enumerate(listing.functions):
        if function.blocks:
            lines += [f"  subgraph cluster_{number} {{", *_cluster(function, f"f{number}", names), "  }"]
    return "\n".join([*lines, "}\n"])


def _cluster(function: Function, prefix: str, names: list[str]) -> Iterator[str]:
    """Nodes are named by number, so the input's names appear only in labels."""
    field = function.busiest_field()
    start = f"<br/>starts in<br/>{_values(function.initial, '<br/>')}" if function.initial else ""
    title = f"{function.code.source['kind']} {_text(function.code.name)}"
    yield f"    label=<{title}<br/>colours: {field}{start}>;"
    hottest = max(block.profile["runs"] for block in function.blocks) or 1
    for site in function.sites:
        if site.before is None:
            node = f"{prefix}p{site.number}"
            yield f"    {node} [label={_table([_row('prologue'), _write_row(site)])}];"
            yield f"    {node} -> {prefix}b{site.block};"
    for number, block in enumerate(function.blocks):
        yield f"    {prefix}b{number} [label={_table(list(_block_rows(block, field, names)))}];"
        for target, share in block.successors.items():
            prologue = function.prologues.get((number, target))
            head = f"{prefix}p{prologue.number}" if prologue else f"{prefix}b{target}"
            yield f"    {prefix}b{number} -> {head} [{_edge_style(block, share, hottest)}];"


def _edge_style(block: Block, share: float, hottest: float) -> str:
    style = f"penwidth={1 + 3 * block.profile['runs'] * share / hottest:.2f}"
    if len(block.successors) > 1:
        style += f', label=" {share:.0%}"'
    return f"{style}, dir=both, arrowtail=diamond" if block.profile["divergent"] else style


def _block_rows(block: Block, field: FieldName, names: list[str]) -> Iterator[str]:
    verdict = block.explanation[field]
    partial = "" if verdict["partial"] == "none" else f" [{verdict['partial']}]"
    heading = f"<b>{_text(block.id)} </b>{verdict['entry']}{partial}, runs {block.profile['runs']:.3g}"
    yield _row(heading, _COLOURS[verdict["entry"]])
    items = list(block.planned())
    for is_write, group in groupby(items, key=lambda item: isinstance(item, Site)):
        run = list(group)
        # A long block shows every write, and the first op after it.
        shown = run if is_write or len(items) <= _MOST_ROWS else run[:1]
        for item in shown:
            yield _write_row(item) if isinstance(item, Site) else _op_row(item, field, names)
        if len(shown) < len(run):
            yield _row(f"and {len(run) - 1} more")
    if verdict["exit"] != verdict["entry"]:
        yield _row(f"leaves {verdict['exit']}", _COLOURS[verdict["exit"]])


def _op_row(op: Op, field: FieldName, names: list[str]) -> str:
    action = f"call {names[op.callee]}" if op.callee is not None else "clobber" if op.clobber else "op"
    value = str(decode(op.needs).get(field, ""))
    return _row(_text(op.note or action) + (value and f" [{value}]"), _COLOURS.get(value, "white"))


def _write_row(site: Site) -> str:
    why = ", only for divergence" if site.cause and site.cause["divergence"] else ""
    text = f"write {_values(site.mode)}, executed {site.executed:.3g}{why}"
    return _row(f'<font color="white">{text}</font>', "#1f2733")


def _values(mode: Mode, separator: str = " ") -> str:
    return separator.join(f"{name}={mode.get(name)}" for name in FIELDS if mode.get(name))


def _row(markup: str, colour: str = "white") -> str:
    return f'<tr><td align="left" bgcolor="{colour}">{markup}</td></tr>'


def _table(rows: list[str]) -> str:
    # One row a line: older Graphviz limits the length of a line.
    return (
        '<<table border="1" cellborder="0" cellspacing="0" cellpadding="3">' + "\n".join(rows) + "</table>>"
    )


def _text(text: str) -> str:
    """Text that stays text in an HTML-like label, where Graphviz also expands `\\N` and its kin."""
    if len(text) > _MOST_CHARACTERS:
        text = text[: _MOST_CHARACTERS - 1] + "…"
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return html.escape(text).replace("\\", "\\\\")
