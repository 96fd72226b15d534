"""Repeats measurements, and gives the unit that makes them comparable between machines."""

import gc
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from time import perf_counter

from bench.generated import dense

MB = 1_000_000
_MOST_REPEATS = 5
_ENOUGH_SECONDS = 2.5

BEST_OF = f"the best of up to {_MOST_REPEATS} runs, stopping after {_ENOUGH_SECONDS} s"
UNIT = "One unit is `json.loads` on 1 MB of module JSON with the cycle collector off, timed beside each row."


def best(measure: Callable[[], float]) -> float:
    """The least of several timings: other work on the machine only ever adds to them."""
    seconds: list[float] = []
    while len(seconds) < _MOST_REPEATS and sum(seconds) < _ENOUGH_SECONDS:
        seconds.append(measure())
    return min(seconds)


def unit() -> float:
    """The seconds that one unit takes right now."""
    text = _yardstick()

    def load() -> float:
        start = perf_counter()
        json.loads(text)
        return perf_counter() - start

    with collector_off():
        return best(load) * MB / len(text)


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
