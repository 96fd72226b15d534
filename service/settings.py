"""The settings of `modeplan serve`. Each is a flag and a `MODEPLAN_*` variable; the flag wins."""

import argparse
import math
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple, get_args

from schemas.limits import MAX_BYTES

DEFAULT_OVERRUN = 30.0
LOG_LEVELS = ("info", "warning", "error")


def within(kind: Callable[[str], float], least: float, most: float = math.inf) -> Callable[[str], float]:
    def parse(text: str) -> float:
        with suppress(ValueError):
            if least <= (number := kind(text)) <= most and number != math.inf:
                return number
        noun = "a whole number" if kind is int else "a number"
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise argparse.ArgumentTypeError(f"{text!r} is not {noun} {bounds}")

    return parse


def _host(text: str) -> str:
    if not text.strip():  # To a socket, the empty name means every interface.
        raise argparse.ArgumentTypeError("the host is empty")
    return text


def _log_level(text: str) -> str:
    if text.lower() not in LOG_LEVELS:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(LOG_LEVELS)}")
    return text.lower()


count = within(int, 1)
seconds = within(float, 0.1)


class Settings(NamedTuple):
    """Each field's annotation holds its parser and its help."""

    host: Annotated[str, _host, "address to listen on"] = "127.0.0.1"
    port: Annotated[int, within(int, 0, 65535), "port to listen on; 0 picks a free one"] = 8000
    workers: Annotated[int, within(int, 0), "large modules planned at once; 0 means one a core"] = 0
    max_body_bytes: Annotated[int, within(int, 1, MAX_BYTES), "largest body, also after gzip"] = MAX_BYTES
    max_requests: Annotated[int, count, "requests that may be queued or running"] = 256
    max_buffered_bytes: Annotated[int, count, "bytes of all bodies and replies held at once"] = 512 * 2**20
    max_connections: Annotated[int, count, "open connections"] = 900
    client_timeout: Annotated[float, seconds, "seconds for a client to move its headers, or a MiB"] = 30.0
    overrun: Annotated[float, seconds, "seconds of slack before a late job is killed"] = DEFAULT_OVERRUN
    drain_timeout: Annotated[float, seconds, "seconds that requests get to finish after SIGTERM"] = 60.0
    root_path: Annotated[str, str, "path prefix that a proxy strips, for the API pages"] = ""
    log_level: Annotated[str, _log_level, "info logs each request; warning and error say less"] = "info"


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    for name, default in Settings._field_defaults.items():
        _, parse, meaning = get_args(Settings.__annotations__[name])
        variable = f"MODEPLAN_{name.upper()}"
        parser.add_argument(
            "--" + name.replace("_", "-"),
            # argparse also applies this to a default that is text, as a variable's value is.
            type=partial(_parse_setting, parse, variable),
            default=os.environ.get(variable) or default,
            metavar=name.rpartition("_")[2].upper(),
            help=f"{meaning} (${variable}, default {default!r})",
        )


def _parse_setting(parse: Callable[[str], object], variable: str, text: str) -> object:
    try:
        return parse(text)
    except argparse.ArgumentTypeError as error:
        origin = f" (from ${variable})" if text and text == os.environ.get(variable) else ""
        raise argparse.ArgumentTypeError(f"{error}{origin}") from None


def usable_cores() -> int:
    """The cores that this process may run on, and that its container's CPU quota pays for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # No such file, or "max" for no quota.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores
