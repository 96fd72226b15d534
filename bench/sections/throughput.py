"""Time per MB of input through `POST /plan`."""

from collections.abc import Iterator
from pathlib import Path

from bench.inputs import Inputs, InputSet, block_count, size_of
from bench.markdown import NOTHING, Table, code, yes_or_no
from bench.server import WARM, Client, serving
from bench.timing import BEST_OF, MB, UNIT, unit

_PTX_LIMIT = 12
_JSON_LIMIT = 8
_DENSE_LIMIT = 50
_DENSE_BLOCKS = 10_000
_COLUMNS = (
    "MB",
    "writes",
    "first pass, s",
    "best, s",
    "unit, ms",
    "units per MB",
    "optimal",
    "limit",
    "holds",
)


def report(inputs: Inputs) -> Iterator[Table]:
    sources = [each for each in inputs.sets if each.suffix != ".json"]
    modules = [each for each in inputs.sets if each.suffix == ".json"]
    with serving(inputs.scratch, cores=1) as client:
        yield _source_table(client, sources)
        yield _json_table(client, sources, modules, inputs.scratch)
        yield _dense_table(client, modules)


def _source_table(client: Client, sources: list[InputSet]) -> Table:
    method = (
        f"Each file goes through `POST /plan` in turn, with the service held to one core: {BEST_OF}. "
        f"{WARM} The first pass also pays for what a worker loads or caches on first use. "
        f"{UNIT} The limit is for sets of over 1 MB of PTX."
    )
    table = Table("PTX and LLVM IR to plan", method, "set", *_COLUMNS)
    for each in sources:
        table.add(*_row(client, each, _PTX_LIMIT if _is_large_ptx(each) else None))
    return table


def _json_table(client: Client, sources: list[InputSet], modules: list[InputSet], scratch: Path) -> Table:
    method = (
        "The same for what `POST /convert` makes of those files, per MB of that JSON, and for JSON inputs "
        f"of under {_DENSE_BLOCKS:,} blocks."
    )
    table = Table("Module JSON to plan", method, "set", *_COLUMNS)
    for each in sources:
        converted = InputSet(each.name, [scratch / f"converted-{n}.json" for n in range(len(each.paths))])
        for source, target in zip(each.paths, converted.paths, strict=True):
            target.write_bytes(client.post("/convert", source).body)
        table.add(*_row(client, converted, _JSON_LIMIT if _is_large_ptx(each) else None))
    for each in modules:
        rest = InputSet(each.name, [path for path in each.paths if not _is_dense(path)])
        if rest.paths:
            table.add(*_row(client, rest, _JSON_LIMIT if rest.size > MB else None))
    return table


def _dense_table(client: Client, modules: list[InputSet]) -> Table:
    method = f"The same for each JSON input of {_DENSE_BLOCKS:,} blocks or more. Its plan must be `optimal`."
    table = Table("Dense modules", method, "module", *_COLUMNS)
    for each in modules:
        for path in sorted(filter(_is_dense, each.paths), key=size_of):
            alone = InputSet(each.name_of(path), [path])
            table.add(*_row(client, alone, _DENSE_LIMIT, must_be_optimal=True))
    return table


def _row(client: Client, files: InputSet, limit: int | None, must_be_optimal: bool = False) -> list[object]:
    before = unit()
    first, seconds, optimal, writes = client.plan_all(files.paths)
    one_unit, megabytes = min(before, unit()), files.size / MB
    rate = seconds / one_unit / megabytes
    figures = [code(files.name), megabytes, writes, first, seconds, one_unit * 1000, rate, yes_or_no(optimal)]
    if limit is None:
        return [*figures, NOTHING, NOTHING]
    return [*figures, limit, yes_or_no(rate <= limit and (optimal or not must_be_optimal))]


def _is_large_ptx(files: InputSet) -> bool:
    return files.suffix == ".ptx" and files.size > MB


def _is_dense(path: Path) -> bool:
    return block_count(path) >= _DENSE_BLOCKS
