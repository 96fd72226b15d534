"""How often each block runs: the expected visits of a Markov chain."""

from collections.abc import Sequence

from solver.cfg.order import Graph

# "Some large finite number", small enough to leave the costs of colder writes their precision.
ENDLESS_TRIPS = 1e6
MAX_RUNS = 1e15
_OUT = -1


def expected_runs(successors: Graph, shares: Sequence[Sequence[float]]) -> list[float]:
    """Runs of each block for one entry, given the share of its runs that each successor gets."""
    inflows, entry_runs = _eliminate_blocks(successors, shares)
    runs = [entry_runs]
    for inflow in inflows[1:]:
        total = 0.0
        for source, factor in inflow:
            total += runs[source] * factor
        runs.append(total if total < MAX_RUNS else MAX_RUNS)
    return runs


def _eliminate_blocks(
    successors: Graph, shares: Sequence[Sequence[float]]
) -> tuple[list[list[tuple[int, float]]], float]:
    """Expresses each block's runs by those of earlier blocks.

    This is the state reduction of Grassmann, Taksar and Heyman (1985), which never subtracts, so a loop
    that rarely ends keeps its precision. From the last block to the first, it adds almost no edges.
    """
    rows = [dict(zip(*row, strict=True)) or {_OUT: 1.0} for row in zip(successors, shares, strict=True)]
    sources: list[list[int]] = [[] for _ in rows]
    for block, targets in enumerate(successors):
        for target in targets:
            if target > block:
                sources[target].append(block)
    inflows: list[list[tuple[int, float]]] = [[] for _ in rows]
    leaves = 1.0
    for block in range(len(rows) - 1, -1, -1):
        row = rows.pop()
        leaves = 1.0
        if row.pop(block, 0.0):
            leaves = sum(row.values())
            if not leaves:
                leaves = row[_OUT] = 1 / ENDLESS_TRIPS
            elif leaves < 1 / MAX_RUNS:
                row = {target: share / leaves / MAX_RUNS for target, share in row.items()}
                leaves = 1 / MAX_RUNS
        for source in sources[block]:
            into = rows[source]
            factor = into.pop(block) / leaves
            inflows[block].append((source, factor))
            for target, share in row.items():
                if target in into:
                    into[target] += factor * share
                else:
                    into[target] = factor * share
                    if target > source:
                        sources[target].append(source)
    return inflows, 1 / leaves
