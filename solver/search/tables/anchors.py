"""Finds the variables that can know only what the head of their divergent region knows.

Any part of such a region may run first, so it starts with no more than the head ends with. Its label then
needs to say only which of the head's fields survive: 4 labels for a pair, not 25.
"""

from collections import Counter, defaultdict

from solver.search.labelling import Labelling
from solver.search.prices import HARD

# The head joins each table of its region, which pays only with enough members and labels.
_FEWEST_MEMBERS = 3
_HEAD_LABELS = range(5, 82)


def anchors_of(problem: Labelling) -> dict[int, int]:
    """The head of each such variable."""
    heads = [head for head in problem.heads if len(problem.domains[head]) in _HEAD_LABELS]
    if not heads:
        return {}
    after: dict[int, list[int]] = defaultdict(list)
    before: dict[int, list[int]] = defaultdict(list)
    rewarded = set(problem.rewarded)
    for source, target, price, _, _ in problem.couplings:
        if price == HARD:
            after[source].append(target)
            before[target].append(source)
        else:
            rewarded.add(source)
    regions: list[list[int]] = []
    taken: set[int] = set()
    for head in heads:
        if head in taken:
            continue
        taken.add(head)
        regions.append(region := [head])
        for variable in region:  # Links that hold no write can only lose knowledge.
            for target in after[variable]:
                if target not in taken:
                    taken.add(target)
                    region.append(target)
    # A point that feeds only members has no use for more than they know. This comes second: taking the end
    # of a nested region from its own head would put both heads into all of that region's tables.
    for region in regions:
        links_in: Counter[int] = Counter()
        for variable in region:
            for source in before[variable]:
                links_in[source] += 1
                if links_in[source] == len(after[source]) and source not in taken and source not in rewarded:
                    taken.add(source)
                    region.append(source)
    return {
        member: head
        for head, *members in regions
        if len(members) >= _FEWEST_MEMBERS
        for member in members
        if len(problem.domains[member]) > 2
    }
