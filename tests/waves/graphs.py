"""Random control-flow graphs: lists of successors, in which block 0 is the entry."""


def random_graph(rng, size):
    return _structured(rng, size) if rng.random() < 0.5 else _tangled(rng, size)


def _tangled(rng, size):
    """Any edges, so some graphs are irreducible. Each block has one that leads on, or is an end."""
    graph = []
    for block in range(size - 1):
        forward = [
            min(block + rng.choice((1, 1, 2, 3)), size - 1) for _ in range(rng.choice((1, 2, 2, 2, 3)))
        ]
        forward[0] = block + 1
        if block and rng.random() < 0.25:
            forward[1:2] = [rng.randint(1, block)]
        rng.shuffle(forward)
        graph.append(forward)
    for block in range(2, size - 1):
        if rng.random() < 0.1 and any(block + 1 in targets for targets in graph[:block]):
            graph[block] = []
    return [*graph, []]


def _structured(rng, size):
    """Nested ifs and loops, as source code has them, with now and then a break."""
    graph = [[]]

    def new():
        graph.append([])
        return len(graph) - 1

    def statements(block, way_out):
        while len(graph) < size and (block == 0 or rng.random() < 0.6):
            first, after, shape = new(), new(), rng.choice(("if", "if", "else", "while", "do", "break"))
            if shape == "while":
                body = new()
                graph[block], graph[first] = [first], [body, after]
                graph[statements(body, after)] = [first]
            elif shape == "do":
                graph[block] = [first]
                graph[statements(first, after)] = [first, after]
            else:
                arms = [first, new() if shape == "else" else after]
                graph[block] = rng.sample(arms, 2)
                for arm in {*arms} - {after}:
                    graph[statements(arm, way_out)] = [way_out if shape == "break" and way_out else after]
            block = after
        return block

    last = 0
    while len(graph) < size:
        last = statements(last, None)
    return graph


def decides_looping(graph, block):
    """Whether the branch goes back or leaves a loop. Such a one must not always go the same way."""
    comes_back = {_reaches(graph, target, block) for target in graph[block]}
    return len(comes_back) == 2 or (True in comes_back and min(graph[block]) <= block)


def _reaches(graph, start, goal):
    reached = [start]
    for block in reached:
        reached += [target for target in graph[block] if target not in reached]
    return goal in reached
