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
from formats.ptx.section import Section, members

# A trial stops looking for more work in one mode once it has passed this many leaders, or has been
# refused registers this often.
_MAX_PASSED, _MAX_REFUSALS = 128, 8
_MAX_TRIALS = 4


class Group(NamedTuple):
    """One op: leaders that stay together in every useful order."""

    need: Need
    leaders: list[int]
    after: list[int]


class _Trial(NamedTuple):
    order: list[int]
    moved: int  # the set of statements that go up
    saved_writes: int


def groups(section: Section, widths: Sequence[int], exact: Callable[[], Allowance | None]) -> list[Group]:
    """Empty if no order saves a write. `exact` analyses the whole function, so it is the last resort."""
    trials = unlimited = _useful_trials(section, None)
    if not _fits_anyhow(section, widths, unlimited):
        size = len(section.statements)
        anywhere = Allowance([allowed_rise(0)] * size, [()] * size)
        trials = _useful_trials(section, Pressure(section.statements, widths, anywhere))
        if _best_saving(trials) < _best_saving(unlimited) and (allowance := exact()):
            trials = _useful_trials(section, Pressure(section.statements, widths, allowance))
    return _common_order(section, [trial.order for trial in trials]) if trials else []


def _fits_anyhow(section: Section, widths: Sequence[int], trials: list[_Trial]) -> bool:
    """Whether all that moves could be live at once."""
    moved = (section.statements[n] for n in members(union(trial.moved for trial in trials)))
    return sum(widths[register] for statement in moved for register in statement.writes) <= allowed_rise(0)


def _best_saving(trials: list[_Trial]) -> int:
    return max((trial.saved_writes for trial in trials), default=0)


def _useful_trials(section: Section, pressure: Pressure | None) -> list[_Trial]:
    trials = []
    ready = (section.needs[leader] for leader in section.leaders if section.is_ready(leader, 0))
    for start in list(dict.fromkeys(ready))[:_MAX_TRIALS]:
        if pressure:
            pressure.start_trial()
        order, moved = _schedule(section, pressure, start)
        if moved and (saved := _writes(section, start, section.leaders) - _writes(section, start, order)) > 0:
            trials.append(_Trial(order, moved, saved))
            if pressure:
                pressure.keep_trial()
                if pressure.has_refused:
                    break
    return trials


def _schedule(section: Section, pressure: Pressure | None, mode: Need) -> tuple[list[int], int]:
    """Runs whatever is ready in the current mode, then switches to the mode of the first leader left."""
    order: list[int] = []
    needs, waiting, done, moved = section.needs, section.leaders[::-1], section.caught_up(0), 0
    while waiting:
        passed: list[int] = []
        refusals = 0
        while waiting and len(passed) < _MAX_PASSED and refusals < _MAX_REFUSALS:
            leader = waiting.pop()
            if contested(mode | needs[leader]) or (passed and not section.is_ready(leader, done)):
                passed.append(leader)
                continue
            if passed:
                convoy = section.convoy(leader, done)
                if pressure and not pressure.take_room(convoy, done):
                    passed.append(leader)
                    refusals += 1
                    continue
                moved |= union(1 << n for n in convoy)
                done |= moved
            else:
                done = section.caught_up(done | 1 << leader)
            order.append(leader)
            mode |= needs[leader]
        if passed:
            mode, _ = switch(mode, needs[passed[0]])
            waiting += passed[::-1]
    return order, moved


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
