"""A row for each input: `summary.csv`, and the table that closes a run."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

from schemas.errors import InputError
from service.errors import printable
from service.job import Figures
from service.workers.messages import Done, Failure

Status = Literal["ok", "invalid", "failed", "pending"]
SUMS = tuple(name for name in Figures._fields if name != "optimal")
FORMULA_STARTS = ("=", "+", "-", "@")
MOST_TABLE_ROWS = 30


@dataclass(slots=True)
class Row:
    """The figures are sums over the input's planned `modules`, of which only JSON Lines has several."""

    input: str
    status: Status = "ok"
    bytes: int = 0
    modules: int = 0
    functions: int = 0
    blocks: int = 0
    ops: int = 0
    writes: int = 0
    prologues: int = 0
    executed: float = 0.0
    optimal: bool = True
    seconds: float = 0.0
    error: str = ""

    def add(self, done: Done) -> None:
        self.seconds += done.seconds
        outcome = done.outcome
        if isinstance(outcome, Failure):
            message = str(InputError(outcome.loc, outcome.msg))
            self.fail("invalid" if outcome.kind == "invalid_input" else "failed", message)
        elif figures := outcome.figures:
            self.modules += 1
            self.optimal &= figures.optimal
            for name in SUMS:
                setattr(self, name, getattr(self, name) + getattr(figures, name))

    def fail(self, status: Status, message: str) -> None:
        """Keeps the first error, unless a later one is not the input's fault: that calls for another try."""
        if self.status == "ok" or (self.status, status) == ("invalid", "failed"):
            self.status, self.error = status, message


def summary_csv(rows: Sequence[Row]) -> bytes:
    columns = [field.name for field in fields(Row)]
    text = io.StringIO()
    csv.writer(text).writerow(columns)
    # Quoted, so that a spreadsheet that splits at semicolons does not find a formula inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_cell(row, column) for column in columns] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(row: Row, column: str) -> object:
    value = getattr(row, column)
    if column in Figures._fields and not row.modules:
        return ""  # No plan has no cost, which is not a cost of zero.
    if isinstance(value, str):
        return f"'{value}" if value[:1].isspace() or value.startswith(FORMULA_STARTS) else value
    if isinstance(value, bool):
        return str(value).lower()
    return round(value, 4) if column == "seconds" else value


def closing_table(rows: Sequence[Row]) -> str:
    """A line for each top folder, if there are a few, and the total."""
    folders: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        folders[row.input.partition("/")[0] if "/" in row.input else "."].append(row)
    groups = list(folders.items()) if 1 < len(folders) <= MOST_TABLE_ROWS else []
    table = [["folder", "inputs", "ok", "optimal", "MB", "writes", "prologues", "executed", "seconds"]]
    table += [[printable(name), *_totals(members)] for name, members in [*groups, ("total", rows)]]
    first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in table)


def _totals(rows: Sequence[Row]) -> list[str]:
    good = [row for row in rows if row.status == "ok"]
    return [
        str(len(rows)),
        str(len(good)),
        str(sum(row.optimal for row in good)),
        f"{sum(row.bytes for row in rows) / 1e6:.1f}",
        str(sum(row.writes for row in rows)),
        str(sum(row.prologues for row in rows)),
        f"{sum(row.executed for row in rows):.7g}",
        f"{sum(row.seconds for row in rows):.1f}",
    ]
