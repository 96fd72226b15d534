"""OpenCL kernels, through a real clang, modeplan and the back end."""

import shutil
import subprocess
from pathlib import Path

import pytest

from formats.llvm.dialects import in_current_dialect
from tests.waves.assembly import float_bits
from tests.waves.backend import BUILDS, TRIPLE, compile_ir
from tests.waves.judge import DEFAULT, planned, run

pytestmark = pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")

KERNELS = Path(__file__).with_name("kernels.cl")
EXAMPLES = Path(__file__).parents[2] / "examples"
STRICT = ["-Xclang", "-fexperimental-strict-floating-point"]  # Without it, clang ignores FENV_ROUND.


def clang(path, *flags):
    command = ["clang", "-target", TRIPLE, "-nogpulib", "-w", "-S", "-emit-llvm", "-o", "-"]
    return subprocess.run([*command, *flags, path], capture_output=True, text=True, check=True).stdout


def tags(denormals):
    roundings = {301: "up", 303: "down", 307: "nearest", 309: "nearest", 311: "nearest"}
    singles = {
        float_bits(c, 32): {"rounding_f32": r, "denormal_f32": denormals} for c, r in roundings.items()
    }
    return singles | {
        float_bits(c, 64): {"rounding_f16f64": r} for c, r in {305: "zero", 313: "nearest"}.items()
    }


@pytest.mark.parametrize(
    "flags", ["-O0", "-O1 -g", "-O2 -cl-denorms-are-zero", "-O3 -fno-discard-value-names"]
)
def test_kernels_run_under_their_modes(flags):
    text = clang(KERNELS, *STRICT, *flags.split())
    denormals = "flush" if "denorms" in flags else "preserve"
    output = in_current_dialect(planned(text))
    for chip, optimised in BUILDS:
        outcome = run(output, tags(denormals), chip, optimised, outside=DEFAULT | {"denormal_f32": denormals})
        assert outcome.faults == []
        assert outcome.seen == tags(denormals).keys()


def test_without_a_plan_they_do_not():
    assert run(clang(KERNELS, *STRICT, "-O1"), tags("preserve"), "gfx1030", optimised=False).faults


@pytest.mark.parametrize("flags", ["-O0 -g", "-O2", "-O2 -cl-denorms-are-zero -cl-fast-relaxed-math"])
def test_kernels_in_one_mode_come_back_unchanged(flags, tmp_path):
    plain = tmp_path / "plain.cl"
    plain.write_text(KERNELS.read_text().replace("#pragma STDC", "//"))
    text = clang(plain, *flags.split())
    assert planned(text) == text


def test_the_opencl_example_alternates_between_down_and_up():
    assembly = compile_ir(planned(clang(EXAMPLES / "interval.cl", *STRICT, "-O2")), "gfx1030", optimised=True)
    lines = [line.split() for line in assembly.splitlines()]
    words = [
        line[-1] if line[0] == "s_round_mode" else "fma"
        for line in lines
        if line and line[0].startswith(("s_round_mode", "v_fma"))
    ]
    assert words[:4] == ["0x2", "fma", "0x1", "fma"]
