"""What a run measures: the given folders' sets, and generated ones."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bench.errors import BenchError
from bench.generated import dense, sources
from bench.zluda_counts import read_counts
from service.job import FORMAT_OF_SUFFIX


class InputSet(NamedTuple):
    """Files of one format."""

    name: str
    paths: list[Path]

    @property
    def suffix(self) -> str:
        return self.paths[0].suffix

    @property
    def size(self) -> int:
        return sum(map(size_of, self.paths))

    def name_of(self, path: Path) -> str:
        return f"{self.name.removesuffix(f'/*{self.suffix}')}/{path.name}"


class Inputs:
    """`small` has one file of each format, and `sets` at least one set. `corpus` is the first folder."""

    def __init__(self, folders: Sequence[Path], zluda: Path | None, scratch: Path, quick: bool) -> None:
        self.scratch, self._quick = scratch, quick
        given = [each for folder in folders for each in sets_in(folder)]
        self.zluda = read_counts(zluda) if zluda else {}
        self.small = [
            self.write("small.json", dense.as_json(dense.nested(10))),
            self.write("small.ptx", sources.ptx(kernels=1)),
            self.write("small.ll", sources.llvm(kernels=1)),
        ]
        missing = FORMAT_OF_SUFFIX.keys() - {each.suffix for each in given}
        for name, text in self._generated(missing):
            self.write(f"generated/{name}", text)
        self.sets = given + (sets_in(scratch / "generated") if missing else [])
        self.corpus = folders[0] if folders else scratch / "generated"

    def scaled(self, count: int) -> int:
        return max(count // 200, 1) if self._quick else count

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def _generated(self, suffixes: set[str]) -> Iterator[tuple[str, str]]:
        if ".json" in suffixes:
            for shape in dense.SHAPES:
                yield f"generated-dense/{shape.__name__}.json", dense.as_json(shape(self.scaled(10_000)))
        if ".ptx" in suffixes:
            for seed in range(4):
                yield f"generated-ptx/{seed}.ptx", sources.ptx(self.scaled(60), seed)
        if ".ll" in suffixes:
            yield "generated-llvm/kernels.ll", sources.llvm(self.scaled(120))


def sets_in(folder: Path) -> list[InputSet]:
    groups = defaultdict(list)
    for path in _input_files(folder):
        top, *below = path.relative_to(folder).parts
        groups[top if below else folder.resolve().name, path.suffix].append(path)
    if not groups:
        raise BenchError(f"{folder}: not a folder that holds .ptx, .ll or .json files")
    names = [name for name, _ in groups]
    return [
        InputSet(name if names.count(name) == 1 else f"{name}/*{suffix}", paths)
        for (name, suffix), paths in groups.items()
    ]


def size_of(path: Path) -> int:
    return path.stat().st_size


@cache
def block_count(path: Path) -> int:
    """Of a JSON module."""
    try:
        return sum(len(each.get("blocks") or ()) for each in json.loads(path.read_bytes())["functions"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BenchError(f"{path}: not a module: {error!r}") from None


def _input_files(folder: Path) -> Iterator[Path]:
    # The second pattern looks inside subfolders that are links, which `**` does not follow.
    for path in sorted({*folder.glob("*"), *folder.glob("*/**/*")}):
        if path.suffix in FORMAT_OF_SUFFIX and path.is_file() and not path.name.endswith(".plan.json"):
            yield path
