"""Which functions can really return or end their lanes. Nothing runs after a call that does neither."""

from collections import defaultdict

from solver.calls import callees, callees_first, callers, closure
from solver.program import Function, Program


class Reach:
    """A function's own blocks say so, unless it depends on recursion or on a callee without a return."""

    def __init__(self, program: Program) -> None:
        self.returning = {f for f in program.functions if f.shape.returns}
        self.quitting = {f for f in program.defined if f.quits}
        called_by, cycles = callers(program.defined), callees_first(program.defined)
        suspects = [
            function
            for cycle in cycles
            for function in cycle
            if len(cycle) > 1 or function not in self.returning or function in callees(function)
        ]
        doubtful = set(closure(suspects, called_by.__getitem__))
        self.returning -= doubtful
        self.quitting -= doubtful
        pending = {f: None for cycle in reversed(cycles) for f in cycle if f in doubtful and called_by[f]}
        while pending:
            function, _ = pending.popitem()
            before = len(self.returning) + len(self.quitting)
            self._explore(function)
            if len(self.returning) + len(self.quitting) > before:
                pending |= {caller: None for caller in called_by[function] if called_by[caller]}

    def _explore(self, function: Function) -> None:
        waves, exits = function.waves, set(function.shape.exits)
        successors, calls = defaultdict(list), defaultdict(list)
        for source, target in waves.links + [(site.start, site.end) for site in waves.sites]:
            successors[source].append(target)
        for block, callee in function.calls:
            calls[block].append(callee)

        def onward(node: int) -> list[int]:
            strays = []
            for callee in calls[node]:
                if callee in self.quitting:
                    self.quitting.add(function)
                    strays = [waves.strays[node]]
                if callee not in self.returning:
                    return strays
            if node in exits:
                self.quitting.add(function)
            return strays + successors[node]

        if waves.returned in closure([0], onward):
            self.returning.add(function)
