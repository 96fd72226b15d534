"""What a write costs. Each objective ranks three measures; a price folds them into one number."""

from math import inf

from solver.calls import entries
from solver.cfg.waves import Site
from solver.program import Function

HARD = inf  # the price of a link that can hold no write

# Far above the rounding error of a sum of frequencies, and far below a difference that anyone could observe.
_WRITE_TIE = 2.0**-27
_PROLOGUE_TIE = 2.0**-33


class Prices:
    def __init__(self, objective: str, functions: list[Function]) -> None:
        self.entered = entries(functions)
        if objective == "speed":
            self.per_run, self.per_write, self.per_prologue = 1.0, _WRITE_TIE, _PROLOGUE_TIE
        else:
            # All prologues together are worth less than a write, and all runs less than a prologue.
            runs = sum(
                self.entered[f] * block_runs * (len(ops) + 2)
                for f in functions
                for block_runs, ops in zip(f.shape.runs, f.ops, strict=True)
            )
            sites = sum(len(f.waves.sites) for f in functions if any(f.shape.divergent))
            self.per_write, self.per_prologue = 1.0, 0.5 / (sites + 1)
            self.per_run = self.per_prologue / (2 * runs + 1)
        self._for_speed = objective == "speed"
        self._of_blocks: dict[Function, list[float]] = {}
        self._diverging = {function for function in functions if any(function.shape.divergent)}

    def of_blocks(self, function: Function) -> list[float]:
        if function not in self._of_blocks:
            per_run = self.per_run * self.entered[function]
            self._of_blocks[function] = [per_run * runs + self.per_write for runs in function.shape.runs]
        return self._of_blocks[function]

    def of_runs_through(self, function: Function, site: Site) -> float:
        """The price of a site's prologue, but for its presence in the code."""
        if not self._for_speed and function not in self._diverging:
            return HARD  # a write at the start of the block does the same without a prologue
        runs = sum([function.shape.edge_runs(source, site.block) for source in site.sources])
        return self.per_run * self.entered[function] * runs

    @property
    def of_prologue(self) -> float:
        return self.per_write + self.per_prologue
