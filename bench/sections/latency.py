"""The wait for a small plan, from a running service and from a new process."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from bench.generated import dense
from bench.inputs import Inputs, block_count
from bench.markdown import Table, code, times, yes_or_no
from bench.processes import measure, modeplan, python
from bench.server import serving

_MEDIAN_LIMIT = 10
_TAIL_LIMIT = 3
_STARTUP_LIMIT = 2
_ONE_MODEL = "from pydantic import BaseModel\nclass Model(BaseModel):\n    field: int"


def report_requests(inputs: Inputs) -> Iterator[Table]:
    count = inputs.scaled(1000)
    method = (
        f"{count:,} of `POST /plan`, each after a `GET /healthz` on the same connection, from `http.client`. "
        "The modules have about 100 blocks."
    )
    columns = ("module", "writes", "optimal", "healthz, ms", "median, ms", "ratio", "limit", "holds")
    table = Table("Small requests", method, *columns, "p99, ms", "p99 to median", "limit", "holds")
    with serving(inputs.scratch) as client:
        for name, path in _hundred_block_modules(inputs):
            plan = json.loads(client.post("/plan", path).body)
            pairs = [(client.get("/healthz"), client.post("/plan", path)) for _ in range(count)]
            health = median(reply.seconds * 1000 for reply, _ in pairs)
            waits = [reply.seconds * 1000 for _, reply in pairs]
            usual, tail = median(waits), quantiles(waits, n=100, method="inclusive")[-1]
            table.add(
                *(code(name), plan["cost"]["writes"], yes_or_no(plan["optimal"]), health),
                *(usual, *_against(usual / health, _MEDIAN_LIMIT)),
                *(tail, *_against(tail / usual, _TAIL_LIMIT)),
            )
    yield table


def report_startup(inputs: Inputs) -> Iterator[Table]:
    count = inputs.scaled(11)
    method = (
        "`modeplan plan` as a whole process, in turn with one that imports pydantic and defines a model: "
        f"medians of {count}, with cached bytecode."
    )
    table = Table("Start-up", method, "input", "pydantic, ms", "modeplan, ms", "ratio", "limit", "holds")
    for path in inputs.small:
        commands = python(_ONE_MODEL), modeplan("plan", path)
        rounds = [[measure(command).seconds * 1000 for command in commands] for _ in range(1 + count)]
        # The first round writes the bytecode.
        baseline, own = map(median, zip(*rounds[1:], strict=True))
        table.add(code(path.name), baseline, own, *_against(own / baseline, _STARTUP_LIMIT))
    yield table


def _hundred_block_modules(inputs: Inputs) -> Iterator[tuple[str, Path]]:
    for each in inputs.sets:
        if each.suffix == ".json":
            path = min(each.paths, key=lambda path: abs(block_count(path) - 100))
            if 80 <= block_count(path) <= 120:
                yield f"{each.name}/{path.name}", path
    for shape in (dense.sparse, dense.nested):
        name = f"{shape.__name__}-100.json"
        yield name, inputs.write(name, dense.as_json(shape(100)))


def _against(ratio: float, limit: int) -> tuple[str, str, str]:
    return times(ratio), times(limit), yes_or_no(ratio <= limit)
