"""Depth-first numbering, without recursion: real functions have thousands of blocks."""

from collections.abc import Sequence

Graph = Sequence[Sequence[int]]


def reverse_postorder(successors: Graph, start: int = 0) -> list[int]:
    """The nodes that `start` reaches. Each comes after all that dominate it."""
    seen = [False] * len(successors)
    order: list[int] = []
    stack = [start]
    while stack:
        node = stack.pop()
        if node < 0:
            order.append(~node)
        elif not seen[node]:
            seen[node] = True
            stack.append(~node)
            stack += successors[node]
    order.reverse()
    return order


def ranks(order: Sequence[int], size: int) -> list[int]:
    """Each node's place in `order`, or -1."""
    rank = [-1] * size
    for place, node in enumerate(order):
        rank[node] = place
    return rank


def renumbered(successors: Graph) -> tuple[list[int], list[list[int]]]:
    """The reachable nodes in reverse postorder, and their successors under that numbering."""
    order = reverse_postorder(successors)
    place = ranks(order, len(successors)).__getitem__
    return order, [[*map(place, successors[node])] for node in order]


def predecessors_of(successors: Graph) -> list[list[int]]:
    predecessors: list[list[int]] = [[] for _ in successors]
    for node, targets in enumerate(successors):
        for target in targets:
            predecessors[target].append(node)
    return predecessors


def find(parent: list[int], node: int) -> int:
    """The representative of a node in a union-find forest."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
