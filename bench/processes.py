"""Measures whole processes, started as a user's would be."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bench import launcher
from bench.errors import BenchError

ALL_CORES = len(os.sched_getaffinity(0))
# This checkout's code, with default settings and with bytecode caching on.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name != "PYTHONDONTWRITEBYTECODE" and not name.startswith("MODEPLAN_")
} | {"PYTHONPATH": str(Path(__file__).parent.parent)}


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int


def python(program: str, *arguments: object) -> list[str]:
    return [sys.executable, "-P", "-c", program, *map(str, arguments)]


def modeplan(*arguments: object, prelude: str = "") -> list[str]:
    """What the installed `modeplan` script does."""
    return python(f"{prelude}\nfrom service.cli import main\nraise SystemExit(main())", *arguments)


def measure(command: list[str], cores: int = ALL_CORES) -> Usage:
    launch = [sys.executable, "-I", "-S", launcher.__file__, str(cores), *command]
    done = subprocess.run(launch, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        arguments = shlex.join(command[len(python("")) :])
        raise BenchError(f"{arguments}: exit status {done.returncode}: {done.stderr.strip()}")
    seconds, peak = done.stdout.split()
    return Usage(float(seconds), int(peak))
