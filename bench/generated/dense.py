"""Modules with far more conflicts than real code has. Each shape takes its number of blocks."""

import json
from itertools import pairwise
from random import Random
from typing import Any

Json = dict[str, Any]

_VALUES = {
    "denormal_f32": ("flush", "preserve"),
    "denormal_f16f64": ("preserve", "preserve", "flush"),
    "rounding_f32": ("nearest", "nearest", "up", "down", "zero"),
    "rounding_f16f64": ("nearest", "nearest", "up", "down"),
}


def as_json(module: Json) -> str:
    return json.dumps(module, separators=(",", ":"))


def nested(size: int) -> Json:
    """One kernel of nested branches and loops, as structured source code gives."""
    random = Random(size)
    return {"functions": [function("k", _with_needs(random, _structured(random, size), share=0.6))]}


def sparse(size: int) -> Json:
    """The same, with long stretches between the requirements, and so a wide choice of places."""
    random = Random(size)
    return {"functions": [function("k", _with_needs(random, _structured(random, size), share=0.15))]}


def tangled(size: int) -> Json:
    """Kernels of 200 blocks whose short jumps overlap, forward and back, so that loops are irreducible."""
    random = Random(size)
    functions = []
    for first in range(0, size, 200):
        graph = _chain(min(200, size - first))
        for at, targets in enumerate(graph[:-1]):
            if random.random() < 0.4:
                targets.append(min(max(at + random.choice((-4, -2, 2, 3, 5)), 0), len(graph) - 1))
        functions.append(function(f"k{first}", _with_needs(random, graph, share=0.5)))
    return {"functions": functions}


def shared(size: int) -> Json:
    """Kernels of 20 blocks that compete for the entry and exit modes of a tenth as many functions."""
    random = Random(size)
    count = max(size // 20, 2)
    callees = [f"f{n}" for n in range(max(count // 10, 1))]
    functions = []
    for n in range(count):
        blocks = _with_needs(random, _structured(random, 20), share=0.4)
        if n < len(callees):
            functions.append(function(callees[n], blocks, kind="function"))
        else:
            random.choice(blocks).setdefault("ops", []).append({"call": random.choice(callees)})
            functions.append(function(f"k{n}", blocks))
    return {"functions": functions}


def knotted(size: int) -> Json:
    """Every block jumps anywhere, which is so far from a tree that even a small one needs the ILP."""
    random = Random(size)
    graph = [[*targets, *random.sample(range(1, size), 4)] if targets else [] for targets in _chain(size)]
    return {"functions": [function("k", _with_needs(random, graph, share=0.5))], "options": {"uniform": True}}


SHAPES = (nested, sparse, tangled, shared)


def function(name: str, blocks: list[Json], kind: str = "kernel") -> Json:
    return {"name": name, "kind": kind, "blocks": blocks}


def block(number: int, successors: list[int], ops: list[Json]) -> Json:
    keys = {"id": f"b{number}", "ops": ops, "successors": [f"b{target}" for target in successors]}
    return {key: value for key, value in keys.items() if value}


def need(random: Random) -> Json:
    """What an instruction on one type asks for: its denormal mode, its rounding or both."""
    lane = random.choice(("f32", "f32", "f16f64"))
    fields = random.sample((f"denormal_{lane}", f"rounding_{lane}"), random.randint(1, 2))
    return {field: random.choice(_VALUES[field]) for field in fields}


def _with_needs(random: Random, graph: list[list[int]], share: float) -> list[Json]:
    return [
        block(at, targets, [need(random)] if random.random() < share else [])
        for at, targets in enumerate(graph)
    ]


def _chain(size: int) -> list[list[int]]:
    return [[at + 1] for at in range(size - 1)] + [[]]


def _structured(random: Random, size: int) -> list[list[int]]:
    """Cuts a chain into statements, and makes each an if, an if-else or a loop around more statements."""
    graph = _chain(size)
    statements = list(pairwise([*range(0, size - 1, 50), size - 1]))
    while statements:
        first, after = statements.pop()
        if after - first < 4:
            continue
        middle = random.randrange(first + 2, after - 1)
        match random.choice(("sequence", "sequence", "if", "if-else", "loop")):
            case "sequence":
                statements += [(first, middle), (middle, after)]
            case "if":
                graph[first].append(after)
                statements.append((first + 1, after))
            case "if-else":
                graph[first].append(middle + 1)
                graph[middle] = [after]
                statements += [(first + 1, middle), (middle + 1, after)]
            case "loop":
                graph[after - 1].append(first)
                statements.append((first + 1, after - 1))
    return graph
