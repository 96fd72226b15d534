"""Dependences and register pressure, judged on the text that `apply` writes."""

import re
from random import Random

import pytest

import solver
from formats.ptx import Source
from formats.ptx.movable import MAX_SECTION
from formats.ptx.requirements import steps
from tests.ptx.programs import random_kernel, random_order, unrolled
from tests.ptx.support import assemble, blocks_of, kernel, needs_ptxas
from tests.ptx.tracer import trace

ALIASES = [{"%d0": 0, "%d1": 0, "%d2": 0}, {"%d0": 0, "%d1": 4, "%d2": -4}, {"%d0": 8, "%d1": 0, "%d2": 4}]


def applied(text):
    source = Source(text)
    return source.apply(solver.plan(source.module))


def writes(body):
    return solver.plan(Source(kernel(body)).module)["cost"]["writes"]


def rise(text):
    return Source(applied(text)).register_peaks()["k"] - Source(text).register_peaks()["k"]


def assert_same_traces(one, other):
    assert all(trace(one, pointers) == trace(other, pointers) for pointers in ALIASES), other


def assert_comments_give_each_mode(text):
    mode = {}
    for line in text.splitlines():
        if "modeplan:" in line:
            mode.update(re.findall(r"(\w+)=(\w+)", line))
        for opcode in re.findall(r"\b(?:add|sub|mul|fma|div)\.r[\w.]+", line):
            assert steps(opcode)[-1].items() <= mode.items(), f"{line}\n{text}"


@pytest.mark.parametrize("seed", range(8))
def test_any_allowed_order_reads_the_same_definitions(seed):
    random, moved = Random(seed), 0
    for _ in range(30):
        source = Source(text := random_kernel(random))
        order = random_order(source.module["functions"][0]["blocks"][0].get("ops", []), random)
        result = source.apply({"functions": [{"name": "k", "orders": [{"block": "entry", "ops": order}]}]})
        assert_same_traces(text, result)
        assert (result != text) == (order != sorted(order))
        moved += result != text
    assert moved >= 10


@pytest.mark.parametrize("seed", range(100, 104))
def test_the_planned_text_computes_the_same_in_the_right_modes_within_the_register_limit(seed):
    random = Random(seed)
    for _ in range(25):
        result = applied(text := random_kernel(random))
        assert_same_traces(text, result)
        assert_comments_give_each_mode(result)
        assert Source(result).register_peaks()["k"] <= Source(text).register_peaks()["k"] + 8


@needs_ptxas
def test_ptxas_accepts_reordered_kernels(tmp_path):
    for seed in range(10):
        assemble(applied(random_kernel(Random(seed))), tmp_path)


def test_the_tracer_notices_a_lost_dependence():
    store, load = "st.f32 [%d0+4], %f0;", "ld.global.f32 %f1, [%d1];"
    assert trace(kernel(store + load), ALIASES[1]) != trace(kernel(load + store), ALIASES[1])
    assert trace(kernel(store + load), ALIASES[0]) == trace(kernel(load + store), ALIASES[0])
    first, second = "add.cc.u32 %r0, %r0, 1;", "addc.u32 %r1, %r1, 0;"
    assert trace(kernel(first + second)) != trace(kernel(second + first))


def sandwich(first, between, last):
    """Nearest, zero, nearest, zero. It takes one write if the third op may pass the second."""
    return (
        f"add.rn.f32 %f1, %f0, %f0; add.rz.f32 %f2, %f1, %f1; {first} {between} {last}"
        " add.rn.f32 %f4, %f3, %f3; add.rz.f32 %f5, %f4, %f4;"
    )


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("", ""),
        ("st.global.f32 [%d0], %f2;", "ld.shared.f32 %f3, [%d0];"),
        ("st.global.f32 [%d0], %f2;", "ld.global.f32 %f3, [%d0+4];"),
        ("st.global.f32 [%d0], %f2; add.s64 %d1, %d0, 8;", "ld.global.f32 %f3, [%d1+-4];"),
        ("st.global.f32 [%d0], %f2;", "ld.global.nc.f32 %f3, [%d1];"),
        ("st.f32 [%d0], %f2;", "ld.const.f32 %f3, [%d1];"),
        ("{ .reg .f32 t; mov.f32 t, %f2; }", "{ .reg .f32 t; mov.f32 t, %f0; mov.f32 %f3, t; }"),
        ("st.shared.f32 [%d0], %f2; bar.sync 0;", ""),
    ],
)
def test_independent_ops_are_grouped(first, last):
    assert writes(sandwich(first, "", last)) == 1


@pytest.mark.parametrize(
    ("first", "between", "last"),
    [
        ("mov.f32 %f3, %f2;", "", ""),
        ("mov.f32 %f03, %f02;", "", ""),
        ("st.global.v2.f32 [%d0], {%f2, %f4};", "", ""),
        ("selp.f32 %f4, %f2, %f2, %p0;", "", ""),
        ("setp.nan.f32 %p0|%p1, %f2, %f2;", "", "@%p1 mov.f32 %f3, %f0;"),
        ("mov.f32 %f3, %f2;", "", "@%p1 mov.f32 %f3, %f0;"),
        ("mov.b32 %r0, %f2; add.cc.u32 %r1, %r0, 1;", "", "madc.lo.u32 %r2, 1, 1, 0; mov.b32 %f3, %r2;"),
        ("st.global.f32 [%d0], %f2;", "", "ld.global.f32 %f3, [%d1+4];"),
        ("st.f32 [%d0], %f2;", "", "ld.shared.f32 %f3, [%d0+4];"),
        ("st.global.v2.f32 [%d0], {%f2, %f2};", "", "ld.global.f32 %f3, [%d0+4];"),
        ("st.global.f32 [%d0], %f2;", "add.s64 %d0, %d0, -4;", "ld.global.f32 %f3, [%d0+4];"),
        ("st.global.f32 [%d0], %f2;", "@%p0 add.s64 %d0, %d0, 4;", "ld.global.f32 %f3, [%d0+4];"),
        ("st.shared.f32 [%d0], %f2;", "bar.sync 0;", "ld.shared.f32 %f3, [%d0+4];"),
        ("st.global.f32 [%d0], %f2;", "fence.acq_rel.gpu;", "ld.shared.f32 %f3, [%d0+4];"),
        ("st.global.f32 [%d0], %f2;", "cp.async.wait_all;", "ld.shared.f32 %f3, [%d0+4];"),
        ("st.global.f32 [%d0], %f2;", "", "ld.volatile.global.f32 %f3, [%d0+4];"),
        ("st.global.f32 [%d0], %f2;", "", "ld.acquire.gpu.global.f32 %f3, [%d0+4];"),
        ("st.global.f32 [%d0], %f2;", "", "atom.global.exch.b32 %f3, [%d0+4], 0;"),
        ("shfl.sync.up.b32 %f9, %f2, 1, 0, -1;", "", "shfl.sync.up.b32 %f3, %f0, 1, 0, -1;"),
        ("", "mov.u32 %r0, %clock;", ""),
        ("", "wgmma.wait_group.sync.aligned 0;", ""),
        ("", "mbarrier.try_wait.shared.b64 %p0|%p1, %r0, [%d0], %d1;", ""),
        ("", "st.param.b32 [argument], %r0;", ""),
        ("", "newfangled.b32 %r0, %r1;", ""),
        ("", '.pragma "nounroll";', ""),
        ("", "{ .reg .f32 %f3;", ""),
    ],
)
def test_dependent_ops_keep_their_order(first, between, last):
    assert writes(sandwich(first, between, last) + "}" * between.count("{")) == 3


def test_nothing_passes_a_call():
    body = sandwich("", "call vprintf, (%d0, %d1);", "")
    (block,) = blocks_of(body, before=".extern .func vprintf(.param .b64 a, .param .b64 b);\n")
    assert not block.get("reorder")


def test_ops_on_both_sides_of_a_fixed_statement_stay_on_their_sides():
    text = kernel(unrolled(2) + "\nmov.u32 %r0, %clock;\n" + unrolled(2))
    modes = re.findall(r"mul\.(r[nz])|(%clock)", applied(text))
    assert ["".join(mode) for mode in modes] == ["rn", "rn", "rz", "rz", "%clock", "rn", "rn", "rz", "rz"]


def test_a_block_that_no_order_helps_has_no_dependences():
    (block,) = blocks_of("add.rn.f32 %f1, %f0, %f0; add.rz.f32 %f2, %f1, %f1; add.rn.f32 %f3, %f2, %f2;")
    assert "reorder" not in block
    assert not any("after" in op for op in block["ops"])


@pytest.mark.parametrize(("width", "lanes_at_once"), [(1, 8), (2, 4), (4, 2), (7, 2)])
def test_grouping_stops_short_of_eight_more_registers(width, lanes_at_once):
    body = unrolled(30, width)
    assert writes(body) == 2 * -(-30 // lanes_at_once) - 1
    assert rise(kernel(body)) < 8


def test_a_block_may_use_the_registers_that_the_peak_leaves_free():
    loads = "".join(f"ld.global.f32 %f{n}, [%d0];" for n in range(100, 300))
    stores = "".join(f"st.global.f32 [%d0], %f{n};" for n in range(100, 300))
    body = f"{loads} {stores} @%p0 bra done; {unrolled(30, 2)} done: ret;"
    assert writes(body) == 1
    assert rise(kernel(body)) == 0


def test_a_large_kernel_may_grow_by_a_tenth():
    stores = "".join(f"st.global.f32 [%d0], %f{n};" for n in range(100, 300))
    assert rise(kernel(f"{unrolled(30)} @%p0 bra done; {stores} done: ret;")) == 19


def test_a_block_longer_than_a_section_is_still_reordered():
    lanes = MAX_SECTION // 4 + 100
    text = kernel(unrolled(lanes)).replace("%f<400>", f"%f<{lanes}>")
    result = applied(text)
    assert_same_traces(text, result)
    assert_comments_give_each_mode(result)
    assert result.count("modeplan: set") < lanes / 3


@pytest.mark.parametrize(
    ("body", "peak"),
    [
        ("mov.b64 %d0, 0; mov.b16 %h0, 0; setp.eq.s16 %p0, %h0, 0; @%p0 st.b16 [%d0], %h0;", 3),
        ("mov.b32 %r0, 0; mov.b32 %r1, %r0; mov.b32 %r2, %r1; st.b32 [data], %r2;", 1),
        ("mov.b32 %r0, 0; top: st.b32 [data], %r0; mov.b32 %r1, 0; st.b32 [data], %r1; @%p0 bra top;", 2),
        ("mov.b32 %r0, 0; mov.b32 %r1, 0; @%p0 mov.b32 %r0, %r1; st.b32 [data], %r0;", 2),
        (".reg .v4 .f32 v; ld.v4.f32 v, [data]; st.v4.f32 [data], v;", 4),
    ],
)
def test_register_peaks(body, peak):
    assert Source(kernel(body)).register_peaks() == {"k": peak}
