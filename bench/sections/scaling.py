"""What ten times the input costs, in each dimension of a module."""

from collections.abc import Iterator
from pathlib import Path

from bench.generated.dense import as_json
from bench.generated.families import FAMILIES
from bench.inputs import Inputs
from bench.markdown import Table, number, times, yes_or_no
from bench.processes import IMPORT_LAZY_LIBRARIES, measure, modeplan
from bench.server import WARM, serving
from bench.timing import BEST_OF, MB

_LIMIT = 12


def report(inputs: Inputs) -> Iterator[Table]:
    method = (
        f"Time is `POST /plan` on one core: {BEST_OF}. {WARM} Memory is the peak of `modeplan plan` above "
        "its peak on a small file, with those libraries loaded in both, and counts as at least 1 MB. A row "
        "holds only if both plans are `optimal`."
    )
    columns = ("dimension", "size", "writes", "optimal", "seconds", "ratio", "memory, MB", "ratio")
    table = Table("Ten times the input", method, *columns, "limit", "holds")
    floor = _peak(inputs.small[0])
    with serving(inputs.scratch, cores=1) as client:
        for name, (family, size) in FAMILIES.items():
            sizes = inputs.scaled(size), 10 * inputs.scaled(size)
            paths = [inputs.write(f"{family.__name__}-{n}.json", as_json(family(n))) for n in sizes]
            small, large = (client.plan_all([path]) for path in paths)
            memory = [max((_peak(path) - floor) / MB, 1.0) for path in paths]
            slower, larger = large.seconds / small.seconds, memory[1] / memory[0]
            # A search that the time limit stopped says nothing of how long it would have taken.
            optimal = small.optimal and large.optimal
            table.add(
                *(name, _both(*sizes), _both(small.writes, large.writes), yes_or_no(optimal)),
                *(_both(small.seconds, large.seconds), times(slower), _both(*memory), times(larger)),
                *(f"{_LIMIT}x", yes_or_no(optimal and max(slower, larger) <= _LIMIT)),
            )
    yield table


def _peak(path: Path) -> int:
    return measure(modeplan("plan", path, prelude=IMPORT_LAZY_LIBRARIES)).peak_bytes


def _both(*values: float) -> str:
    return " to ".join(map(number, values))
