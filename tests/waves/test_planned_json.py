"""The solver's wave rule holds in the waves that LLVM really compiles."""

import random

import pytest

import solver
from tests.waves.backend import CHIPS
from tests.waves.judge import run
from tests.waves.random_json import Compiler, random_module

SEEDS = range(40)


def outcome(seed, **options):
    module = random_module(random.Random(seed))
    compiled = Compiler(module, solver.plan(module | {"options": module["options"] | options}))
    return run(compiled.text, compiled.tags, CHIPS[seed % 2], optimised=False, waves=10)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_default_plan_is_safe_in_compiled_waves(seed):
    assert outcome(seed).faults == []


def test_a_plan_that_is_only_right_on_every_path_is_caught():
    assert any(outcome(seed, uniform=True).faults for seed in SEEDS)
