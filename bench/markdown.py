"""Tables, and the cells that several of them share."""

import re

NOTHING = "-"


class Table:
    def __init__(self, title: str, method: str, *columns: str) -> None:
        self._heading = f"### {title}\n\n{method}\n"
        self._columns = columns
        self.rows: list[str] = []

    def add(self, *cells: object) -> None:
        texts = (number(cell) if isinstance(cell, int | float) else str(cell) for cell in cells)
        self.rows.append(_row(*texts))

    def __str__(self) -> str:
        rule = "|---" + "|--:" * (len(self._columns) - 1) + "|"
        return "\n".join([self._heading, _row(*self._columns), rule, *self.rows])


def number(value: float) -> str:
    if isinstance(value, int) or value >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 10 else f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"


def times(ratio: float) -> str:
    return f"{number(ratio)}x"


def yes_or_no(holds: bool) -> str:
    return "yes" if holds else "**no**"


def at_most(ratio: float, limit: float) -> list[str]:
    return [times(ratio), f"{limit}x", yes_or_no(ratio <= limit)]


def at_least(ratio: float, limit: float) -> list[str]:
    return [times(ratio), f"{limit}x or more", yes_or_no(ratio >= limit)]


def code(name: str) -> str:
    """Keeps a file's or kernel's name from being read as Markdown."""
    return "`" + re.sub(r"[`\s]", " ", name).replace("|", r"\|") + "`"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
