"""Finds a batch's input files, and gives each a name of its own under the output folder."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from service.errors import UsageError
from service.job import FORMAT_OF_SUFFIX

LINES_SUFFIX = ".jsonl"
INPUT_SUFFIXES = (*FORMAT_OF_SUFFIX, LINES_SUFFIX)
PLAN_SUFFIX, PLAN_LINES_SUFFIX = ".plan.json", ".plan.jsonl"


class Input(NamedTuple):
    """`name` is the path below the folder that holds all inputs. `problem` says why it cannot be read."""

    path: Path
    name: str
    size: int
    problem: str = ""

    @property
    def has_lines(self) -> bool:
        return self.path.suffix.lower() == LINES_SUFFIX

    @property
    def output_name(self) -> str:
        """The input's suffix stays, or `k.ptx` and `k.json` would collide."""
        return self.name + (PLAN_LINES_SUFFIX if self.has_lines else PLAN_SUFFIX)


def find_inputs(paths: Sequence[Path], out: Path) -> list[Input]:
    """Largest first, so that the last jobs are short and no core waits long for another."""
    roots = [_absolute(path) for path in paths]
    base = Path(os.path.commonpath([root if root.is_dir() else root.parent for root in roots]))
    found: dict[Path, str] = {}
    for root in roots:
        if root.is_dir():
            found.update(_walk(root))
        elif not _is_earlier_output(root, out):
            found[root] = ""
    if not found:
        raise UsageError(f"no {', '.join(INPUT_SUFFIXES)} files in {', '.join(map(str, paths))}")
    inputs = [_examine(path, path.relative_to(base).as_posix(), problem) for path, problem in found.items()]
    return sorted(inputs, key=lambda input: (-input.size, input.name))


def _absolute(path: Path) -> Path:
    """Links keep their names, unless the path holds `..`, whose meaning depends on them."""
    path.lstat()  # A mistyped path stops the run before it starts.
    return path.resolve() if ".." in path.parts else path.absolute()


def _has_plan_name(name: str) -> bool:
    return name.endswith((PLAN_SUFFIX, PLAN_LINES_SUFFIX))


def _is_earlier_output(path: Path, out: Path) -> bool:
    """A shell pattern such as `*.json` matches the plans of the run before."""
    return _has_plan_name(path.name) and path.resolve().is_relative_to(out.resolve())


def _walk(root: Path) -> Iterator[tuple[Path, str]]:
    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=unreadable.append, followlinks=True):
        here = Path(folder)
        subfolders[:] = [name for name in subfolders if not _links_back(here / name)]
        for name in names:
            if Path(name).suffix.lower() in INPUT_SUFFIXES and not _has_plan_name(name):
                yield here / name, ""
    yield from ((Path(error.filename), str(error.strerror)) for error in unreadable)


def _links_back(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.parents)


def _examine(path: Path, name: str, problem: str) -> Input:
    try:
        size = path.stat().st_size
    except OSError as error:
        return Input(path, name, 0, str(error.strerror))
    if not problem and not path.is_file():  # Opening a pipe would wait for ever.
        problem = "not a regular file"
    if not problem and path.suffix.lower() not in INPUT_SUFFIXES:
        problem = f"the name does not end in {', '.join(INPUT_SUFFIXES)}"
    return Input(path, name, size, problem)
