"""The peak memory of a whole process."""

from collections.abc import Iterator

from bench.inputs import Inputs, size_of
from bench.markdown import Table, code, yes_or_no
from bench.processes import measure, modeplan
from bench.timing import MB

_FIXED_MB = 100
_PER_INPUT_MB = 25


def report(inputs: Inputs) -> Iterator[Table]:
    method = (
        "The peak resident size of `modeplan plan`, libraries included, on each set's largest file, and "
        "on each file over 0.5 MB of a JSON set. "
        f"The limit is {_FIXED_MB} MB plus {_PER_INPUT_MB} times the input."
    )
    table = Table("Peak memory", method, "input", "MB", "peak, MB", "limit, MB", "holds")
    for each in inputs.sets:
        *others, largest = sorted(each.paths, key=size_of)
        # A dense module's memory depends on its shape more than on its size.
        dense = [path for path in others if each.suffix == ".json" and size_of(path) > MB / 2]
        for path in (*dense, largest):
            megabytes = size_of(path) / MB
            peak = measure(modeplan("plan", path)).peak_bytes / MB
            limit = _FIXED_MB + _PER_INPUT_MB * megabytes
            table.add(code(each.name_of(path)), megabytes, peak, limit, yes_or_no(peak <= limit))
    yield table
