"""Runs a command, and prints its seconds and peak bytes. Arguments: a number of cores, then the command.

Linux starts a child's peak at its parent's, so the benchmark, which is large, cannot be that parent.
"""

import os
import re
import sys
import time
from contextlib import suppress
from glob import glob
from threading import Thread

_POLL_SECONDS = 0.1


def main(cores: str, *command: str) -> int:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    no_output = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    totals: list[int] = []
    start = time.perf_counter()
    process = os.posix_spawn(command[0], command, os.environ, file_actions=no_output)
    Thread(target=_watch, args=(process, totals), daemon=True).start()
    _, status, usage = os.wait4(process, 0)
    print(time.perf_counter() - start, max([usage.ru_maxrss, *totals]) * 1024)
    return os.waitstatus_to_exitcode(status)


def _watch(process: int, totals: list[int]) -> None:
    """`wait4` knows only the largest single process, and a batch is several."""
    while True:
        time.sleep(_POLL_SECONDS)
        with suppress(OSError):  # One of them has just ended.
            totals.append(_peak_kibibytes(process))


def _peak_kibibytes(process: int) -> int:
    """The sum over a process and its living descendants."""
    own = re.findall(r"^VmHWM:\s*(\d+)", _read(f"/proc/{process}/status"), re.MULTILINE)
    children = [
        int(child) for path in glob(f"/proc/{process}/task/*/children") for child in _read(path).split()
    ]
    return sum(map(int, own)) + sum(map(_peak_kibibytes, children))


def _read(path: str) -> str:
    with open(path) as file:
        return file.read()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
