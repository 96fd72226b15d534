"""Planned LLVM IR is right in the machine code, and the emulator sees it when it is not."""

import random
import re

import pytest

from tests.waves.assembly import float_bits
from tests.waves.backend import BUILDS
from tests.waves.judge import planned, run
from tests.waves.random_ir import RandomProgram

SEEDS = range(24)


def programs():
    return (RandomProgram(random.Random(seed)) for seed in SEEDS)


def some_wave_goes_wrong(texts_and_tags, optimised):
    return any(run(text, tags, "gfx1030", optimised).faults for text, tags in texts_and_tags)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_instruction_runs_under_its_mode_and_every_lane_takes_its_old_path(seed):
    program = RandomProgram(random.Random(seed))
    output = planned(
        program.text, target=("gfx10", "gfx9")[seed % 2], objective="speed" if seed % 3 else "size"
    )
    before = run(program.text, program.tags, "gfx1030", optimised=False)
    for chip, optimised in BUILDS:
        after = run(output, program.tags, chip, optimised)
        assert after.faults == []
        if program.quits:  # One lane then ends them all, wherever the others have got to.
            continue
        finished = [(old, new) for old, new in zip(before.results, after.results, strict=True) if old and new]
        assert all(old == new for old, new in finished)
        assert after.seen >= before.seen or len(finished) < len(after.results)


def test_the_programs_exercise_most_of_their_instructions():
    outcomes = [(run(p.text, p.tags, "gfx1030", optimised=False), p) for p in programs()]
    assert sum(len(outcome.seen) for outcome, _ in outcomes) > 0.6 * sum(len(p.tags) for _, p in outcomes)
    assert sum(all(outcome.results) for outcome, _ in outcomes) > 0.75 * len(outcomes)
    assert sum(bool(outcome.faults) for outcome, _ in outcomes) > 0.5 * len(outcomes), (
        "unplanned files are caught"
    )


def test_a_plan_for_uniform_branches_is_caught():
    assert some_wave_goes_wrong(
        ((planned(p.text, uniform=True), p.tags) for p in programs()), optimised=False
    )


TAGS = {float_bits(301, 32): {"rounding_f32": "nearest"}, float_bits(303, 32): {"rounding_f32": "up"}}
THREADABLE = """
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %c = icmp ult i32 %lane, 3
  br i1 %c, label %first, label %between
first:
  %x = call float @llvm.experimental.constrained.fadd.f32(float %a, float 301.0,
      metadata !"round.tonearest", metadata !"fpexcept.ignore")
  store volatile float %x, ptr addrspace(1) %out
  br label %between
between:
  br i1 %c, label %done, label %second
second:
  %y = call float @llvm.experimental.constrained.fadd.f32(float %a, float 303.0,
      metadata !"round.upward", metadata !"fpexcept.ignore")
  store volatile float %y, ptr addrspace(1) %out
  br label %done
done:
  ret void
}
"""


def test_jump_threading_breaks_a_plan_without_its_fences():
    """Threading turns `if (c) A; if (!c) B` into a diamond, in which a wave may run B first."""
    output = planned(THREADABLE)
    unfenced = re.sub(r'call void asm sideeffect "", ""\(\).*', "", output)
    assert not some_wave_goes_wrong([(output, TAGS)], optimised=True)
    assert some_wave_goes_wrong([(unfenced, TAGS)], optimised=True)


@pytest.mark.parametrize("always", ["call i1 @always()", "icmp ne i32 %even, 7", "icmp uge i32 %even, 0"])
def test_a_loop_keeps_an_exit_that_the_optimiser_could_fold_away(always):
    """Without its exit, the inner loop is one more arm of a branch, and a wave may run it last."""
    text = f"""
        define internal i1 @always() alwaysinline {{ ret i1 true }}
        define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a) {{
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          br label %outer
        outer:
          %c = icmp ult i32 %lane, 3
          br i1 %c, label %spin, label %leave
        spin:
          %count = phi i32 [ 0, %outer ], [ %even, %spin ]
          %even = add i32 %count, 2
          %x = fadd float %a, 301.0
          store volatile float %x, ptr addrspace(1) %out
          %again = {always}
          br i1 %again, label %spin, label %outer
        leave:
          %y = call float @llvm.experimental.constrained.fadd.f32(float %a, float 303.0,
              metadata !"round.upward", metadata !"fpexcept.ignore")
          store volatile float %y, ptr addrspace(1) %out
          ret void
        }}"""
    for chip, optimised in BUILDS:
        outcome = run(planned(text), TAGS, chip, optimised, waves=1)
        assert (outcome.faults, bool(outcome.seen)) == ([], True)


def test_a_plan_without_its_pins_is_caught():
    def unpinned(text):
        return re.sub(r'call (\w+) asm sideeffect "", "=v,0"\((.*)\).*', r"bitcast \2 to \1", text)

    assert some_wave_goes_wrong(((unpinned(planned(p.text)), p.tags) for p in programs()), optimised=True)
