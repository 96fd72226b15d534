"""Repeats measurements, and gives the unit that makes them comparable between machines."""

import gc
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from time import perf_counter

from bench.generated import dense

MB = 1_000_000
_LEAST_PASSES, _MOST_PASSES = 2, 5
_ENOUGH_SECONDS = 2.0

BEST_OF = f"the best of {_LEAST_PASSES} to {_MOST_PASSES} passes"
UNIT = "One unit is `json.loads` on 1 MB of module JSON with the cycle collector off, timed beside each row."


def repeated(measure: Callable[[], float]) -> list[float]:
    """The least of these is the one to trust: other work on the machine only ever adds to a timing."""
    seconds = [measure() for _ in range(_LEAST_PASSES)]
    while len(seconds) < _MOST_PASSES and sum(seconds) < _ENOUGH_SECONDS:
        seconds.append(measure())
    return seconds


def unit() -> float:
    """The seconds that one unit takes right now."""
    text = _yardstick()

    def load() -> float:
        start = perf_counter()
        _module = json.loads(text)  # Held, so that freeing it is not timed.
        return perf_counter() - start

    with collector_off():
        return min(repeated(load)) * MB / len(text)


@contextmanager
def collector_off() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@cache
def _yardstick() -> str:
    return dense.as_json(dense.nested(12_000))
