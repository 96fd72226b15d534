"""A worker process: it runs one job after another until its parent hangs up."""

import gc
import pickle
import resource
import socket
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module
from io import BufferedRWPair
from pathlib import Path

from pydantic_core import to_json

from schemas.errors import InputError
from schemas.module import Module
from service import pipeline, samples
from service.errors import MissingExtraError, clipped
from service.job import Job, Result
from service.workers.messages import LENGTH, Done, Failure, Ready, Report, TimeLimit, WornOut, framed

# Far above what planning takes. A runaway job ends here, before the system kills some other process.
BASE_MEMORY, MEMORY_PER_INPUT_BYTE = 2 * 2**30, 50
# Python keeps much of what a large job frees. Only a new process gives that back to the system.
MOST_IDLE_MEMORY = 384 * 2**20
LONG_JOB_SECONDS = 0.1


def main(descriptor: int, warm: bool) -> None:
    if warm:
        _warm_up()
    gc.freeze()  # What is loaded by now stays, so that later collections need not scan it.
    memory_limits = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ConnectionError), socket.socket(fileno=descriptor).makefile("rwb") as parent:
        _send(parent, Ready())
        while job := _receive(parent):
            _limit_memory(BASE_MEMORY + MEMORY_PER_INPUT_BYTE * len(job.data), *memory_limits)
            start = time.perf_counter()
            done = Done(_attempt(job, parent), time.perf_counter() - start)
            if done.seconds < LONG_JOB_SECONDS:
                _send(parent, done, Ready())
                continue
            _send(parent, done)
            del job, done
            gc.collect()
            _send(parent, Ready() if _resident_bytes() <= MOST_IDLE_MEMORY else WornOut())


def _warm_up() -> None:
    """Loads what the first requests would otherwise wait for."""
    for library in ("highspy", "numpy", "pulp"):
        import_module(library)
    pipeline.run(Job("plan", "json", to_json(samples.MODULE), {}))
    pipeline.run(Job("plan", "ptx", samples.PTX.encode(), {}))


def _resident_bytes() -> int:
    with suppress(OSError):  # Only Linux has the file.
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return 0


def _limit_memory(size: int, inherited: int, hard: int) -> None:
    if inherited == resource.RLIM_INFINITY:
        with suppress(ValueError):  # macOS refuses.
            resource.setrlimit(resource.RLIMIT_DATA, (size, hard))


def _receive(parent: BufferedRWPair) -> Job | None:
    """The input follows the job's other fields as it is, so that it is read straight into place."""
    if len(prefix := parent.read(LENGTH.size)) < LENGTH.size:
        return None
    job: Job
    job, size = pickle.loads(parent.read(*LENGTH.unpack(prefix)))
    data = parent.read(size)
    return job._replace(data=data) if len(data) == size else None


def _send(parent: BufferedRWPair, *reports: Report) -> None:
    for report in reports:
        parent.writelines(framed(report))
    parent.flush()


def _attempt(job: Job, parent: BufferedRWPair) -> Result | Failure:
    def report_time_limit(module: Module) -> None:
        if (seconds := (module.get("options") or {}).get("time_limit")) is not None:
            _send(parent, TimeLimit(seconds))

    try:
        return pipeline.run(job, report_time_limit)
    except InputError as error:
        loc = tuple(clipped(step) if isinstance(step, str) else step for step in error.loc)
        return Failure("invalid_input", clipped(error.msg), loc)
    except MissingExtraError as error:
        return Failure("missing_extra", str(error))
    except Exception as error:
        message = clipped(f"internal error, not a fault of the input: {error!r}")
        return Failure("internal_error", message, traceback=clipped(traceback.format_exc()))


if __name__ == "__main__":
    main(int(sys.argv[1]), warm=sys.argv[2] == "warm")
