"""Exact reductions of a labelling, on tables of costs. They leave the ILP little to do, and mostly nothing.

anchors -> tabulation -> rounds of (ordering, elimination, dominance)
"""

from time import monotonic

from solver.search.labelling import Labelling
from solver.search.tables.dominance import prune
from solver.search.tables.elimination import eliminate, improve
from solver.search.tables.ordering import Ordering
from solver.search.tables.tabulation import is_tabulable, tabulate

# The largest table of each round. Small rounds are cheap, and pruning between them keeps later tables small.
_TABLE_LIMITS = [1 << bits for bits in (16, 14, 14, 16, 16, 18, 18, 20)]
# The entries that all rounds may fill. Counting them, not seconds, gives the same request the same plan.
_ENTRIES = 1 << 25
_ENTRIES_PER_COUPLING = 8000


def reduce(problem: Labelling, labels: list[int], deadline: float) -> dict[int, list[int]]:
    """Gives the coupled variables valid labels, which are the best ones if the result is empty.

    Otherwise some best labelling differs only in the variables of the result, and takes the listed labels.
    """
    is_exact = is_tabulable(problem)
    network = tabulate(problem, narrow=not is_exact)
    budget: float = _ENTRIES + _ENTRIES_PER_COUPLING * len(problem.couplings)
    for number, limit in enumerate(_TABLE_LIMITS):
        ordering = Ordering(network.sizes, network.factors, limit)
        budget -= ordering.take_cheap(budget)
        if number and not ordering.scopes:
            continue  # What is left has been pruned already.
        eliminate(network, ordering.scopes)
        if not network.factors or monotonic() >= deadline:
            break
        prune(network, deadline)
    chosen = improve(network)
    network.complete(chosen)
    for variable in network.variables:
        labels[variable] = chosen[variable]
    if is_exact:
        return network.undecided()
    return {variable: [*range(len(problem.domains[variable]))] for variable in network.variables}
