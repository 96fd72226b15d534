"""What reordering costs in live registers, which decide a GPU's occupancy."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import solver
from bench.errors import blaming
from bench.inputs import Inputs
from bench.markdown import NOTHING, Table, code, yes_or_no
from bench.timing import collector_off
from formats.ptx import Source
from service.reading import decode


class Peak(NamedTuple):
    before: int
    after: int

    @property
    def rise(self) -> int:
        return self.after - self.before

    @property
    def limit(self) -> int:
        return max(8, self.before // 10)


def report(inputs: Inputs) -> Iterator[Table]:
    method = (
        "The peak of live 32-bit registers in each kernel and function that the plan reorders, measured on "
        "the PTX before and after `apply`. It may rise by 8 or 10%, whichever is more. The last columns show "
        "the one that comes closest to its limit."
    )
    columns = ("set", "reordered", "rose", "fell", "mean change", "largest rise")
    table = Table("Live registers", method, *columns, "closest", "limit", "holds")
    for each in inputs.sets:
        if each.suffix == ".ptx":
            table.add(code(each.name), *_summary([peak for path in each.paths for peak in _peaks(path)]))
    yield table


def _peaks(path: Path) -> list[Peak]:
    with blaming(path), collector_off():
        source = Source(decode(path.read_bytes()))
        plan = solver.plan(source.module)
        reordered = [function["name"] for function in plan["functions"] if function.get("orders")]
        if not reordered:
            return []
        before, after = source.register_peaks(), Source(source.apply(plan)).register_peaks()
    return [Peak(before[name], after[name]) for name in reordered]


def _summary(peaks: list[Peak]) -> list[object]:
    if not peaks:
        return [0, *[NOTHING] * 7]
    rises = [peak.rise for peak in peaks]
    closest = max(peaks, key=lambda peak: peak.rise - peak.limit)
    return [
        *(len(peaks), sum(rise > 0 for rise in rises), sum(rise < 0 for rise in rises)),
        *(f"{fmean(rises):+.1f}", max(0, *rises), f"{closest.before} to {closest.after}"),
        *(closest.before + closest.limit, yes_or_no(closest.rise <= closest.limit)),
    ]
