"""The fewest writes for a straight run of ops, between two known modes.

Writing as late as possible, and for as many ops as possible, is optimal: a write costs the same
anywhere in the run.
"""

from collections.abc import Sequence

from solver.modes import MIXED

Needs = tuple[int, ...]


def place_writes(needs: Sequence[int], group: int, before: int, after: int) -> list[tuple[int, int]]:
    """Each write's place and the values that it must set, so that the run also ends knowing `after`."""
    writes: list[tuple[int, int]] = []
    known = before
    for place, need in enumerate((*needs, after)):
        need &= group
        if need & ~known:
            if writes and not MIXED[known | need]:
                known |= need
                writes[-1] = (writes[-1][0], known)
            else:
                known = need
                writes.append((place, known))
    return writes


def essential(needs: Sequence[int], group: int) -> Needs:
    """The needs that decide the number of writes: none is implied by its neighbour."""
    kept = [0]
    for need in needs:
        need &= group
        if need & ~kept[-1]:
            while kept and not kept[-1] & ~need:
                kept.pop()
            kept.append(need)
    return tuple(kept) if kept[0] else ()


def fewest_writes(needs: Needs) -> int:
    """The writes of a run that may start in any mode."""
    return max(len(place_writes(needs, -1, 0, 0)) - 1, 0)


def write_counts(orders: Sequence[Needs], before: int, afters: Sequence[int]) -> list[int]:
    """What `place_writes` would cost for each of `afters`, in the best of the orders."""
    if len(orders) > 1:
        return [*map(min, *[write_counts((needs,), before, afters) for needs in orders])]
    writes = place_writes(orders[0], -1, before, 0) if orders else ()
    if not writes:
        return [bool(after & ~before) for after in afters]
    last = writes[-1][1]
    return [len(writes) + bool(MIXED[last | after]) for after in afters]
