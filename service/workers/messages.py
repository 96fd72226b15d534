"""What a worker process and its parent say to each other over their private socket."""

import pickle
import struct
from typing import Literal, NamedTuple

from service.job import Result

LENGTH = struct.Struct("!Q")


class Failure(NamedTuple):
    """Why a job has no result. `kind` is the `type` of an error reply."""

    kind: Literal["invalid_input", "missing_extra", "internal_error", "worker_died", "overrun"]
    msg: str
    loc: tuple[str | int, ...] = ()
    traceback: str = ""


class Done(NamedTuple):
    outcome: Result | Failure
    seconds: float = 0.0


class Ready(NamedTuple):
    """The worker waits for a job."""


class WornOut(NamedTuple):
    """The worker still holds too much memory after a job, and asks to be replaced."""


class TimeLimit(NamedTuple):
    """The job's time limit, which may stand in a body that only the worker reads."""

    seconds: float


Report = Ready | TimeLimit | Done | WornOut


def framed(message: object) -> tuple[bytes, bytes]:
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(payload)), payload
