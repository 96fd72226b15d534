"""Measures whole processes, started as a user's would be."""

import compileall
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bench import launcher
from bench.errors import BenchError

_CHECKOUT = Path(__file__).parent.parent
# Slow to import, and loaded only by the plans that need them.
LAZY_LIBRARIES = ("highspy", "networkx", "numpy", "pulp")
IMPORT_LAZY_LIBRARIES = f"import {', '.join(LAZY_LIBRARIES)}"
ALL_CORES = len(os.sched_getaffinity(0))
# This checkout's code, with default settings and with bytecode caching on.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name != "PYTHONDONTWRITEBYTECODE" and not name.startswith("MODEPLAN_")
} | {"PYTHONPATH": str(_CHECKOUT)}


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int


def python(program: str, *arguments: object) -> list[str]:
    return [sys.executable, "-P", "-c", program, *map(str, arguments)]


def modeplan(*arguments: object, prelude: str = "") -> list[str]:
    """What the installed `modeplan` script does."""
    return python(f"{prelude}\nfrom service.cli import main\nraise SystemExit(main())", *arguments)


def measure(command: list[str], cores: int = ALL_CORES) -> Usage:
    seconds, peak = _launch(command, cores, ENVIRONMENT).stdout.split()
    return Usage(float(seconds), int(peak))


def lazy_libraries_loaded(command: list[str]) -> list[str]:
    log = _launch(command, ALL_CORES, ENVIRONMENT | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return [name for name in LAZY_LIBRARIES if re.search(rf"\| +{name}$", log, re.MULTILINE)]


def cache_bytecode() -> None:
    """As installing a wheel does. Otherwise the first process to import a file would pay for compiling it."""
    for package in ("formats", "schemas", "service", "solver"):
        compileall.compile_dir(_CHECKOUT / package, quiet=2)
    measure(python(f"{IMPORT_LAZY_LIBRARIES}; import formats.llvm, service.batch.run, service.pipeline"))


def _launch(command: list[str], cores: int, environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
    launch = [sys.executable, "-I", "-S", launcher.__file__, str(cores), *command]
    done = subprocess.run(launch, env=environment, capture_output=True, text=True)
    if done.returncode:
        arguments = shlex.join(command[len(python("")) :])
        log = re.sub(r"import time:.*\n", "", done.stderr).strip()
        raise BenchError(f"{arguments}: exit status {done.returncode}: {log}")
    return done
