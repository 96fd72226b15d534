"""How often each block runs: the expected visits of a Markov chain.

Blocks are removed one by one, by the state reduction of Grassmann, Taksar and Heyman (1985). It never
subtracts, so a loop that rarely ends keeps its precision.
"""

from collections.abc import Sequence

from solver.cfg.order import Graph, predecessors_of

# "Some large finite number", small enough to leave the costs of colder writes their precision.
ENDLESS_TRIPS = 1e6
MAX_RUNS = 1e15
_OUT = -1

# For each pass over the blocks, the most edges that one removal may add. Real code needs only the first.
_FILL_LIMITS = (16, 16, 16, 64, 64, 256, 256, 1024, 1024)
_KNOT_STEPS = 400


def expected_runs(successors: Graph, shares: Sequence[Sequence[float]]) -> list[float]:
    """Runs of each block for one entry, given the share of its runs that each successor gets."""
    chain = _Chain(successors, shares)
    left: Sequence[int] = range(len(successors) - 1, -1, -1)  # in this order removal adds almost no edges
    for limit in _FILL_LIMITS:
        if not (left := chain.remove(left, limit)):
            break
    runs = [0.0] * len(successors) + [1.0]
    if left:
        for block, visits in zip(left, chain.visits_in_knot(left), strict=True):
            runs[block] = min(visits, MAX_RUNS)
    for block, inflow in reversed(chain.inflows):
        total = 0.0
        for source, factor in inflow:
            total += runs[source] * factor
        runs[block] = total if total < MAX_RUNS else MAX_RUNS
    return runs[:-1]


class _Chain:
    """Its last state is the caller, which enters the first once."""

    def __init__(self, successors: Graph, shares: Sequence[Sequence[float]]) -> None:
        self._rows = [
            dict(zip(*row, strict=True)) or {_OUT: 1.0} for row in zip(successors, shares, strict=True)
        ]
        self._rows.append({0: 1.0})
        # A removed block stays in these lists, with an empty row. The last list is that of `_OUT`.
        self._sources = predecessors_of([*successors, (0,)])
        self.inflows: list[tuple[int, list[tuple[int, float]]]] = []  # each removed block's runs, by others'

    def remove(self, blocks: Sequence[int], limit: int) -> list[int]:
        """Returns the blocks that have too many edges."""
        rows, sources, left = self._rows, self._sources, []
        for block in blocks:
            row = rows[block]
            if len(row) > 1:
                sources[block] = [source for source in sources[block] if rows[source]]
                if len(row) * len(sources[block]) > limit:
                    left.append(block)
                    continue
            leaves = _without_loop(row, block) if block in row else 1.0
            inflow = []
            for source in sources[block]:
                if block in (into := rows[source]):
                    factor = into.pop(block) / leaves
                    inflow.append((source, factor))
                    for target, share in row.items():
                        if target in into:
                            into[target] += factor * share
                        else:
                            into[target] = factor * share
                            sources[target].append(source)
            row.clear()
            self.inflows.append((block, inflow))
        return left

    def visits_in_knot(self, blocks: Sequence[int]) -> list[float]:
        """For blocks so entangled that removing them would take cubic time.

        A walk among them soon forgets where it began. So this follows it for some steps, half of it resting
        at each, and takes the rest for a geometric series.
        """
        import numpy as np

        size = len(blocks)
        number = {block: index for index, block in enumerate((*blocks, _OUT))}
        rows = [self._rows[block] for block in blocks]
        leaves = [_without_loop(row, b) if b in row else 1.0 for b, row in zip(blocks, rows, strict=True)]
        sources = np.repeat(np.arange(size), [*map(len, rows)])
        targets = np.array([number[target] for row in rows for target in row])
        halves = np.array([share for row in rows for share in row.values()]) / np.array(leaves)[sources] / 2
        here = np.array([self._rows[-1].get(block, 0.0) for block in blocks])
        visits = np.zeros(size)
        for _ in range(_KNOT_STEPS):
            visits += here
            moved = np.bincount(targets, here[sources] * halves, size + 1)
            here = here / 2 + moved[:size]
        escaping = (here[sources] * halves)[targets == size].sum()
        visits += here * (min(here.sum(), escaping * MAX_RUNS) / escaping if escaping else ENDLESS_TRIPS)
        return [float(count) for count in visits / leaves / 2]


def _without_loop(row: dict[int, float], block: int) -> float:
    """Takes a block's edge to itself out of its row. Returns the share of its runs that lead elsewhere."""
    del row[block]
    leaves = sum(row.values())
    if not leaves:
        leaves = row[_OUT] = 1 / ENDLESS_TRIPS
    elif leaves < 1 / MAX_RUNS:
        row |= {target: share / leaves / MAX_RUNS for target, share in row.items()}
        leaves = 1 / MAX_RUNS
    return leaves
