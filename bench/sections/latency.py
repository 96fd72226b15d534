"""The wait for a small plan, from a running service and from a new process."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from bench.generated import dense
from bench.inputs import Inputs, block_count
from bench.markdown import NOTHING, Table, at_most, code, yes_or_no
from bench.processes import lazy_libraries_loaded, measure, modeplan, python
from bench.server import WARM, serving

_MEDIAN_LIMIT = 10
_TAIL_LIMIT = 3
_STARTUP_LIMIT = 2
_ONE_MODEL = "from pydantic import BaseModel\nclass Model(BaseModel):\n    field: int"


def report_requests(inputs: Inputs) -> Iterator[Table]:
    count = inputs.scaled(500)
    method = (
        f"{count:,} of `POST /plan`, each after a `GET /healthz` on the same connection, from `http.client`. "
        f"The modules have about 100 blocks. {WARM} One untimed request comes first."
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
                *(usual, *at_most(usual / health, _MEDIAN_LIMIT)),
                *(tail, *at_most(tail / usual, _TAIL_LIMIT)),
            )
    yield table


def report_startup(inputs: Inputs) -> Iterator[Table]:
    count = inputs.scaled(9)
    method = (
        "`modeplan plan` as a whole process, in turn with one that imports pydantic and defines a model: "
        f"medians of {count}, with cached bytecode. Every import counts; *loads* names the slow ones that "
        "only some plans need."
    )
    columns = ("loads", "pydantic, ms", "modeplan, ms", "ratio", "limit", "holds")
    table = Table("Start-up", method, "input", *columns)
    small = [*inputs.small, inputs.write("knotted-20.json", dense.as_json(dense.knotted(20)))]
    for name, path in [*((path.name, path) for path in small), *_hundred_block_modules(inputs)]:
        command = modeplan("plan", path)
        loaded = ", ".join(lazy_libraries_loaded(command)) or NOTHING
        rounds = [
            [measure(each).seconds * 1000 for each in (python(_ONE_MODEL), command)] for _ in range(count)
        ]
        baseline, own = map(median, zip(*rounds, strict=True))
        table.add(code(name), loaded, baseline, own, *at_most(own / baseline, _STARTUP_LIMIT))
    yield table


def _hundred_block_modules(inputs: Inputs) -> Iterator[tuple[str, Path]]:
    for each in inputs.sets:
        if each.suffix == ".json":
            path = min(each.paths, key=lambda path: abs(block_count(path) - 100))
            if 80 <= block_count(path) <= 120:
                yield each.name_of(path), path
    for shape in (dense.sparse, dense.nested):
        name = f"{shape.__name__}-100.json"
        yield name, inputs.write(name, dense.as_json(shape(100)))
