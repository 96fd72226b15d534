"""Runs along a reported path, to see whether a thread or a wave could take it, and with which value."""

from tests.solver.reference import QUIT, name_of
from tests.solver.wave_rule import RETURN, Quit


def values_at_end(applied, path, field):
    """Each `(function, block, step, value)` in the path's last block.

    The value arises in its first block, and nothing on the way replaces it.
    """
    name, first = path[0]["function"], path[0]["block"]
    body = applied.bodies[name]
    starts = [(name, body.entry, 0, v) for f, v in applied.starts(field) if (f, body.entry) == (name, first)]
    for block in _nodes_named(body, first):
        for number, step in enumerate(body.steps[block]):
            if (value := _after(applied, step, field)) != "kept":
                starts.append((name, block, number + 1, value))
    return _replay(applied, path, field, starts)


def can_be_taken(applied, path):
    name = path[0]["function"]
    body = applied.bodies[name]
    nodes = _nodes_named(body, path[0]["block"])
    starts = [(name, block, step, None) for block in nodes for step in range(len(body.steps[block]) + 1)]
    return bool(_replay(applied, path, None, starts))


def _nodes_named(body, name):
    return [block for block in body.cfg if name_of(block) == name]


def _after(applied, step, field):
    return "kept" if step[1].get("call") in applied.bodies else applied.after(step, field, "kept")


def _replay(applied, path, field, starts):
    """A state counts the path's steps, and remembers a turn of the wave that the path has yet to mark."""
    pending = [(0, False, *start) for start in starts]
    seen = set(pending)
    for done, turned, *place, value in pending:
        for (name, block, step), in_wave in _moves(applied, field, *place):
            in_wave |= turned
            if block in (RETURN, QUIT) or isinstance(block, Quit):
                found = [(done, in_wave)]
            else:
                here = {"function": name, "block": name_of(block)}
                stays = not in_wave and here.items() <= path[done].items()
                goes_on = done + 1 < len(path) and here.items() <= path[done + 1].items()
                goes_on = goes_on and (path[done + 1].get("wave") or not in_wave)
                found = [(done, False)] * stays + [(done + 1, False)] * bool(goes_on)
            for state in {(*progress, name, block, step, value) for progress in found} - seen:
                seen.add(state)
                pending.append(state)
    return {tuple(state) for done, _, *state in seen if done == len(path) - 1}


def _moves(applied, field, name, block, step):
    body = applied.bodies[name]
    if block in (RETURN, QUIT):
        for caller, other in applied.bodies.items():
            for site in other.cfg:
                for number, (_, op) in enumerate(other.steps[site]):
                    if op.get("call") == name:
                        yield _back(caller, site, number, block), False
    elif isinstance(block, Quit) or step == len(body.steps[block]):
        for target in body.wave_steps[block]:
            yield (name, target, 0), target not in body.thread_steps.get(block, ())
    elif step < 0:
        yield (name, Quit(block), 0), True
    elif (callee := body.steps[block][step][1].get("call")) in applied.bodies:
        yield (callee, applied.bodies[callee].entry, 0), False
        for end in (RETURN, QUIT):
            if not field or applied.leaves_alone(callee, field, end):
                yield _back(name, block, step, end), False
    elif not field or _after(applied, body.steps[block][step], field) == "kept":
        yield (name, block, step + 1), False


def _back(caller, block, call, end):
    """Step -1 is the moment at which a call has ended the active lanes."""
    return caller, block, call + 1 if end == RETURN else -1
