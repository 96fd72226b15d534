"""Decides how freely the solver may reorder a section, so that register pressure stays within bounds.

The solver knows nothing of registers. So the section is scheduled here on trial, once for each mode that it
could start in, with the registers counted. An op then comes `after` whatever precedes it in the given order
and in every trial that saved a write. That includes its true dependences, which every trial obeys.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from formats.ptx.liveness import allowed_rise
from formats.ptx.needs import Need, contested, switch, union
from formats.ptx.pressure import Allowance, Pressure
from formats.ptx.section import Section

# A trial stops looking for more work in one mode once it has passed this many leaders, or has been
# refused registers this often.
_MAX_PASSED, _MAX_REFUSED = 128, 8
_MAX_TRIALS = 4


class Group(NamedTuple):
    """One op: leaders that stay together in every useful order."""

    need: Need
    leaders: list[int]
    after: list[int]


class _Trial(NamedTuple):
    start: Need
    order: list[int]
    was_refused: bool


def groups(section: Section, widths: Sequence[int], exact: Callable[[], Allowance | None]) -> list[Group]:
    """Empty if no order saves a write. `exact` analyses the whole function, so it is the last resort."""
    trials = _trials(section, None)
    if trials:
        anywhere = Allowance([allowed_rise(0)] * len(section.statements), lambda register: True)
        trials = _trials(section, Pressure(section.statements, widths, anywhere))
        if (not trials or any(trial.was_refused for trial in trials)) and (allowance := exact()):
            trials = _trials(section, Pressure(section.statements, widths, allowance))
    return _common_order(section, [trial.order for trial in trials]) if trials else []


def _trials(section: Section, pressure: Pressure | None) -> list[_Trial]:
    """The trials that save a write."""
    ready = (section.needs[leader] for leader in section.leaders if section.is_ready(leader, 0))
    trials = (_trial(section, pressure, start) for start in list(dict.fromkeys(ready))[:_MAX_TRIALS])
    return [
        trial
        for trial in trials
        if _writes(section, trial.start, trial.order) < _writes(section, trial.start, section.leaders)
    ]


def _trial(section: Section, pressure: Pressure | None, start: Need) -> _Trial:
    """Runs whatever is ready in the current mode, then switches to the mode of the first leader left."""
    needs, mode = section.needs, start
    room = pressure.room.copy() if pressure else []
    order: list[int] = []
    waiting, done, was_refused = section.leaders[::-1], section.caught_up(0), False
    while waiting:
        passed: list[int] = []
        refused = 0
        while waiting and len(passed) < _MAX_PASSED and refused < _MAX_REFUSED:
            leader = waiting.pop()
            if contested(mode | needs[leader]) or (passed and not section.is_ready(leader, done)):
                passed.append(leader)
                continue
            if not passed:
                done = section.caught_up(done | 1 << leader)
            else:
                moved = section.convoy(leader, done)
                if pressure and not pressure.take_room(room, moved, done):
                    passed.append(leader)
                    refused, was_refused = refused + 1, True
                    continue
                done |= union(1 << n for n in moved)
            order.append(leader)
            mode |= needs[leader]
        if passed:
            mode, _ = switch(mode, needs[passed[0]])
            waiting += passed[::-1]
    return _Trial(start, order, was_refused)


def _writes(section: Section, mode: Need, order: Sequence[int]) -> int:
    total = 0
    for leader in order:
        mode, writes = switch(mode, section.needs[leader])
        total += writes
    return total


def _common_order(section: Section, orders: Sequence[list[int]]) -> list[Group]:
    found = _inseparable(section, orders)
    index_of = {group.leaders[0]: index for index, group in enumerate(found)}
    earlier = [(1 << index) - 1 for index in range(len(found))]
    for order in orders:
        placed = 0
        for index in (index_of[leader] for leader in order if leader in index_of):
            earlier[index] &= placed
            placed |= 1 << index
    for group, rest in zip(found, earlier, strict=True):
        while rest:
            group.after.insert(0, latest := rest.bit_length() - 1)
            rest &= ~(earlier[latest] | 1 << latest)
    return found


def _inseparable(section: Section, orders: Sequence[list[int]]) -> list[Group]:
    """Joins neighbours that are neighbours in every order, if the need of one includes the other's."""
    followers = [dict(pairwise(order)) for order in orders]
    found: list[Group] = []
    for leader in section.leaders:
        need, last = section.needs[leader] | section.common, found[-1] if found else None
        if (
            last
            and need | last.need in (need, last.need)
            and all(follower.get(last.leaders[-1]) == leader for follower in followers)
        ):
            last.leaders.append(leader)
            found[-1] = last._replace(need=need | last.need)
        else:
            found.append(Group(need, [leader], []))
    return found
