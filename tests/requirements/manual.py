"""Renders the tables of docs/requirements.md. `python -m tests.requirements.manual` updates the page."""

import re
from pathlib import Path

from formats.ptx import requirement_table as table
from formats.ptx.operand_rules import RULES
from formats.ptx.use_rules import USE_RULES

PAGE = Path(__file__).parents[2] / "docs" / "requirements.md"


def markdown(heads, rows):
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [heads, ["---"] * len(heads), *rows])


def code(words, separator=", "):
    return separator.join(f"`{word}`" for word in words)


def needs(row):
    steps = ("<br>".join(f"`{field}`: {value}" for field, value in step.items()) for step in row.steps)
    return "<br>*then*<br>".join(steps) or "nothing"


def families(rows):
    cells = [(row.family, code(row.forms.split(), "<br>"), needs(row), row.reason) for row in rows]
    return markdown(["family", "forms", "needs", "lowering and reason"], cells)


def rules(listed):
    cells = [(rule.title, code(rule.names.split()), code([rule.field]), rule.condition) for rule in listed]
    return markdown(["rule", "f32 instructions", "drops", "when"], cells)


TABLES = {
    "classes": markdown(["word", "stands for"], [(code([k]), code([v])) for k, v in table.CLASSES.items()]),
    "arithmetic": families(table.ARITHMETIC),
    "approximations": families(table.APPROXIMATIONS),
    "comparisons": families(table.COMPARISONS),
    "conversions": families(table.CONVERSIONS),
    "memory": families(table.MEMORY),
    "operand rules": rules(RULES),
    "use rules": rules(USE_RULES),
}


def updated(page):
    """Each table follows a comment that names it."""
    return re.sub(r"(<!-- (.+) -->\n\n)(?:\|.*\n)*", lambda found: found[1] + TABLES[found[2]], page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text()))
