"""Blocks, branches and calls."""

import pytest

from tests.ptx.support import HEAD, blocks_of, functions_of, graph_of, kernel, without_notes

CALLEE = ".func (.param .b32 r) f(.param .b32 a) { ret; }\n"


@pytest.mark.parametrize(
    ("body", "graph"),
    [
        ("", {"entry": "return"}),
        ("unused: exit;", {"entry": "exit"}),
        ("bra.uni a; a: trap;", {"entry": ["a"], "a": "exit"}),
        (
            "@!%p0 bra a; mov.b32 %r0, 0; a: ret;",
            {"entry": ["a", "entry+1"], "entry+1": ["a"], "a": "return"},
        ),
        (
            "entry: @%p0 bra entry;",
            {"entry": ["entry+1"], "entry+1": ["entry+1", "entry+2"], "entry+2": "return"},
        ),
        ("@%p0 ret; exit;", {"entry": ["entry+1", "entry+2"], "entry+1": "return", "entry+2": "exit"}),
        ("@ %p0 exit; ret;", {"entry": ["entry+1", "entry+2"], "entry+1": "exit", "entry+2": "return"}),
        (
            "t: .branchtargets a, b; @%p0 brx.idx %r0, t; ret; a: ret; b: exit;",
            {"entry": ["a", "b", "entry+1"], "entry+1": "return", "a": "return", "b": "exit"},
        ),
        (
            "t: .branchtargets L<2>; brx.idx %r0, t; L0: ret; L1: exit;",
            {"entry": ["L0", "L1"], "L0": "return", "L1": "exit"},
        ),
        (
            "{ bra a; a: bra b; } b: bra a; a: ret;",
            {"entry": ["a"], "a": ["b"], "b": ["a+2"], "a+2": "return"},
        ),
    ],
)
def test_graph(body, graph):
    assert graph_of(body) == graph


def test_an_early_indirect_branch_may_reach_any_label():
    text = ".version 2.1\n.target sm_20\n.entry k { .reg .b32 r; bra r, table; a: ret; b: exit; }"
    assert functions_of(text)["k"]["blocks"][0]["successors"] == ["a", "b"]


def test_a_guarded_instruction_needs_no_branch():
    (block,) = blocks_of("@%p0 add.rz.f32 %f0, %f1, %f2;")
    assert block["ops"] == [
        {"denormal_f32": "preserve", "rounding_f32": "zero", "note": "line 6: @%p0 add.rz.f32 %f0, %f1, %f2"}
    ]


@pytest.mark.parametrize(
    "call",
    [
        "call f;",
        "call.uni f, (%r0);",
        "call (%r0), f, ();",
        "call.uni (%r0),f,(%r1,%r2);",
        "{ // callseq 0\n.param .b32 a;\n.param .b32 r;\ncall.uni (r),\nf,\n(\na\n);\n}",
    ],
)
def test_direct_call(call):
    assert without_notes(blocks_of(call, CALLEE)[0]["ops"]) == [{"call": "f"}]


@pytest.mark.parametrize(
    "call",
    [
        "t: .callprototype (.param .b32 _) _ (.param .b32 _); call (%r0), %d0, (%r1), t;",
        "t: .calltargets f; call %d0, (%r1), t;",
        "call %d0, table;",
    ],
)
def test_an_indirect_call_clobbers(call):
    (block,) = blocks_of(call, CALLEE)
    assert without_notes(block["ops"]) == [{"clobber": True}]


def test_a_guarded_call_is_a_block_that_may_be_skipped():
    fork, taken, after = blocks_of("@%p0 call f; ret;", CALLEE)
    assert fork["successors"] == [taken["id"], after["id"]]
    assert (without_notes(taken["ops"]), taken["successors"]) == ([{"call": "f"}], [after["id"]])


def test_a_call_that_never_returns_ends_the_thread():
    assert graph_of("call stop;", ".extern .func stop .noreturn;\n") == {"entry": "exit"}


def test_a_requirement_is_repeated_after_a_call():
    ops = blocks_of("add.f64 %d0, %d1, %d2; call f; add.f64 %d0, %d1, %d2;", CALLEE)[0]["ops"]
    need = {"denormal_f16f64": "preserve", "rounding_f16f64": "nearest"}
    assert without_notes(ops) == [need, {"call": "f"}, need]


def test_an_alias_is_called_by_its_original_name():
    functions = functions_of(kernel("call g;", CALLEE + ".visible .func g;\n.alias g, f;\n"))
    assert list(functions) == ["f", "k"]
    assert functions["f"]["exported"]
    assert functions["k"]["blocks"][0]["ops"][0]["call"] == "f"


@pytest.mark.parametrize(
    ("before", "body", "is_exported"),
    [
        (CALLEE, "call (%r0), f, (%r0);", False),
        (".visible " + CALLEE, "", True),
        (".weak " + CALLEE, "", True),
        (CALLEE, "call (%r0), f, (%r0); mov.u64 %d0, f;", True),
        (CALLEE, "t: .calltargets f;", True),
        (CALLEE + ".global .u64 table[2] = {0, f};\n", "", True),
        (CALLEE, "// mov.u64 %d0, f;", False),
    ],
)
def test_exported(before, body, is_exported):
    assert functions_of(kernel(body, before))["f"].get("exported", False) == is_exported


def test_only_the_runtimes_own_declarations_preserve_the_mode():
    names = ["vprintf", "malloc", "free", "__assertfail", "other"]
    functions = functions_of(HEAD + "".join(f".extern .func {name}();\n" for name in names))
    assert [name for name in names if functions[name].get("preserves_mode")] == names[:-1]
    assert not any("blocks" in function for function in functions.values())
