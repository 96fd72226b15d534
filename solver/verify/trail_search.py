"""Finds the shortest trail from a point to a need or a source of one field."""

from collections import defaultdict
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import Literal, NamedTuple

from solver.verify.trail import CALL, RETURN, WAVE, Point, Trails

# The paths of one thread, or of a wave, or also those that return to another call than they came from.
Ways = Literal["thread", "wave", "any call"]

# A point, and whether the search has descended into a callee on its way there.
_State = tuple[int, bool]


class _Lead(NamedTuple):
    """The shortest way on from a state. At its `end`, the `next` state is the state itself."""

    distance: int
    end: int
    next: _State


class TrailSearch:
    """A trail stops at any point that `stops` it, and is found if that point's number is `wanted`.

    One search serves many starts, and explores each point once. Otherwise explaining thousands of writes
    could walk the whole module for each.
    """

    def __init__(
        self,
        trails: Trails,
        direction: Literal["upstream", "downstream"],
        field: int,
        ways: Ways,
        stops: Callable[[Point], object],
        wanted: Callable[[int], object],
    ) -> None:
        self._points, self._field, self._ways = trails.points, field, ways
        self._stops, self._wanted = stops, wanted
        self._is_upstream = direction == "upstream"
        self._links, self._descent = (
            (trails.backward, RETURN) if self._is_upstream else (trails.forward, CALL)
        )
        self._explored: set[_State] = set()
        self._leads: dict[_State, _Lead] = {}

    def end(self, start: int) -> int | None:
        lead = self._first_lead(start)
        return lead.end if lead else None

    def path(self, start: int) -> list[int] | None:
        """In the order in which the program runs."""
        if not (lead := self._first_lead(start)):
            return None
        path = [start]
        while lead.distance:
            path.append(lead.next[0])
            lead = self._leads[lead.next]
        return path[::-1] if self._is_upstream else path

    def _first_lead(self, start: int) -> _Lead | None:
        first = self._steps_from((start, False))
        if new := [state for state in first if state not in self._explored]:
            self._explore(new)
        return min([self._lead_by(state) for state in first if state in self._leads], default=None)

    def _lead_by(self, state: _State) -> _Lead:
        distance, end, _ = self._leads[state]
        return _Lead(distance + 1, end, state)

    def _explore(self, new: list[_State]) -> None:
        """Goes out to all that is new, then comes back from the ends and from known leads, nearest first."""
        explored, leads = self._explored, self._leads
        explored.update(new)
        offers: list[tuple[_Lead, _State]] = []
        before: dict[_State, list[_State]] = defaultdict(list)
        for here in new:
            point = self._points[here[0]]
            if self._stops(point):
                if self._wanted(here[0]):
                    offers.append((_Lead(0, here[0], here), here))
            elif point.passes & self._field:
                for there in self._steps_from(here):
                    if there in leads:
                        offers.append((self._lead_by(there), here))
                    before[there].append(here)
                    if there not in explored:
                        explored.add(there)
                        new.append(there)
        heapify(offers)
        while offers:
            lead, here = heappop(offers)
            if here not in leads:
                leads[here] = lead
                for earlier in before.get(here, ()):
                    heappush(offers, (self._lead_by(here), earlier))

    def _steps_from(self, state: _State) -> list[_State]:
        """A trail that has descended into a callee cannot come up again: the call's bypass does that."""
        point, has_descended = state
        return [
            (other, has_descended or (how == self._descent and self._ways != "any call"))
            for other, how in self._links[point]
            if not (how == WAVE and self._ways == "thread")
            and not (has_descended and how in (CALL, RETURN) and how != self._descent)
        ]
