"""What a file of IR becomes as a module."""

import pytest

from tests.llvm.support import FLUSH, Source, add, constrained, functions, kernel, ops, refusal
from tests.waves.judge import DEFAULT, NEAREST

F32 = {"denormal_f32": "preserve", "rounding_f32": "nearest"}
F64 = {"denormal_f16f64": "preserve", "rounding_f16f64": "nearest"}
CLOBBER = {"clobber": True}

NEEDS = {
    "fadd nnan float %a, 1.0": F32,
    "fmul double %d, %d": F64,
    "fsub <2 x half> zeroinitializer, <half 1.0, half 2.0>": F64,
    "fdiv half %h, %h": DEFAULT,
    "fadd bfloat 1.0, 2.0": F32,
    "fcmp fast olt float %a, %b": {"denormal_f32": "preserve"},
    "fptrunc double %d to float": DEFAULT,
    "sitofp i32 %n to float": {"rounding_f32": "nearest"},
    "udiv i32 7, %n": {"rounding_f32": "nearest"},
    "udiv i32 %n, 7": {"rounding_f32": "nearest"},
    "udiv i32 %n, 8": None,
    "call i16 @llvm.convert.to.fp16.f32(float %a)": DEFAULT,
    "call float @llvm.convert.from.fp16.f32(i16 1)": DEFAULT,
    "fneg float %a": None,
    "select i1 %c, float %a, float %b": None,
    'atomicrmw volatile fadd ptr addrspace(1) %out, float %a syncscope("agent") monotonic, align 4': F32,
    "atomicrmw add ptr addrspace(1) %out, i32 1 seq_cst": None,
    "tail call nofpclass(nan sub) float @llvm.fma.f32(float noundef %a, float %a, float %b)": F32,
    "call float @llvm.fabs.f32(float %a)": None,
    "call float @llvm.amdgcn.rcp.f32(float %a)": F32,
    "call { float, i32 } @llvm.frexp.f32.i32(float %a)": F32,
    constrained("fadd", "upward"): F32 | {"rounding_f32": "up"},
    constrained("fmul", "towardzero", "double", "double %d, double %d"): F64 | {"rounding_f16f64": "zero"},
    constrained("fpext", None, "double", "float %a"): {
        "denormal_f32": "preserve",
        "denormal_f16f64": "preserve",
    },
    'call half @llvm.fptrunc.round.f16.f32(float %a, metadata !"round.downward")': DEFAULT
    | dict.fromkeys(NEAREST, "down"),
    'call i32 asm sideeffect "s_nop 0 ; (a, b)", "=v"()': CLOBBER,
    "call addrspace(1) i32 %out()": DEFAULT | CLOBBER,
    "call void @llvm.amdgcn.s.setreg(i32 6145, i32 %n)": CLOBBER,
    "call void @llvm.amdgcn.s.setreg(i32 6146, i32 %n)": None,
    "call void @llvm.set.rounding(i32 2)": CLOBBER,
}


@pytest.mark.parametrize("instruction", NEEDS)
def test_what_an_instruction_needs(instruction):
    assert ops(functions(kernel(instruction))["k"]) == [NEEDS[instruction]] * bool(NEEDS[instruction])


@pytest.mark.parametrize(
    ("attributes", "f32", "f64"),
    [
        (FLUSH, "flush", "preserve"),
        ('"denormal-fp-math"="preserve-sign"', "flush", "flush"),
        ('nounwind align 8 #3 "denormal-fp-math-f32"="ieee,ieee"', "preserve", "flush"),
        ("denormal_fpenv(float: preservesign)", "flush", "preserve"),
        ("nounwind denormal_fpenv(preservesign|preservesign)", "flush", "flush"),
        ("denormal_fpenv( preservesign,\n float:ieee )", "preserve", "flush"),
    ],
)
def test_denormals_come_from_the_attributes(attributes, f32, f64):
    text = kernel("fadd float %a, %b\nfadd double %d, %d", attributes)
    k = functions(text + 'attributes #3 = { "denormal-fp-math"="preserve-sign,preserve-sign" }')["k"]
    assert ops(k) == [F32 | {"denormal_f32": f32}, F64 | {"denormal_f16f64": f64}]
    assert k["initial"] == NEAREST | {"denormal_f32": f32, "denormal_f16f64": f64}


def test_kinds_linkage_and_conventions():
    found = functions(f"""
        @table = global ptr @taken
        declare void @declared()
        define internal void @taken() {{ ret void }}
        define private void @helper() {{ call void @declared() ret void }}
        define internal void @unused() {{ ret void }}
        define linkonce_odr void @shared() {FLUSH} {{ ret void }}
        define amdgpu_ps void @shader() {{ call void @helper() ret void }}
        define cc 91 void @"a kernel"() {{ ret void }}
    """)
    assert [name for name in found if found[name]["kind"] == "kernel"] == ["shader", "a kernel"]
    assert [name for name in found if found[name].get("exported")] == ["taken", "unused", "shared"]
    assert {name: found[name]["convention"] for name in found if "convention" in found[name]} == {
        **dict.fromkeys(["declared", "taken", "unused"], DEFAULT),
        "shared": DEFAULT | {"denormal_f32": "flush"},
    }
    assert ops(found["helper"]) == [{"call": "declared"}]


def test_terminators_names_and_weights():
    blocks = functions("""
        declare i32 @f()
        define void @g(i32, ptr %p) personality ptr @f {
          call i32 @f()
          switch i32 %0, label %"3"
            [ i32 0, label %3  i32 1, label %"label %x; y"  i32 2, label %3 ], !prof !0
          br i1 true, label %"3", label %"\\FF", !prof !{!"branch_weights", !"expected", i32 2000, i32 1}
        "3":
          invoke i32 @f() to label %"label %x; y" unwind label %pad
        "label %x; y":
          indirectbr ptr %p, [label %"\\FF", label %br]
        "\\FF":
          callbr void asm "", "!i"() to label %br [label %add]
        br: unreachable
        add: br i1 false, label %br, label %br, !prof !1
        pad:
          %caught = landingpad { ptr, i32 } cleanup
          resume { ptr, i32 } %caught
        }
        !0 = !{!"branch_weights", i32 1, i32 -1, i32 0, i32 4}
        !1 = !{!"branch_weights", i32 0, i32 0}
    """)["g"]["blocks"]
    assert [(b["id"], b.get("successors"), b.get("weights"), b.get("exit")) for b in blocks] == [
        ("1", ['"3"', "3", "label %x; y", "3"], [1, 2**32 - 1, 0, 4], None),
        ("3", ['"3"', '"\\FF"'], [2000, 1], None),
        ('"3"', ["label %x; y", "pad"], None, None),
        ("label %x; y", ['"\\FF"', "br"], None, None),
        ('"\\FF"', ["br", "add"], None, None),
        ("br", None, None, True),
        ("add", ["br", "br"], None, None),
        ("pad", None, None, None),
    ]


def test_a_note_gives_the_line_and_the_instruction():
    (block,) = functions(kernel("; fadd in a comment\n%x = fadd float %a,\n  %b ; why"))["k"]["blocks"]
    assert [op["note"] for op in block["ops"]] == ["line 3: %x = fadd float %a, %b"]


def test_other_versions_spellings_count_only_outside_names_strings_and_comments():
    found = functions("""
        ; a stray " in a comment
        @table = global ptr getelementptr ({ [2 x ptr] }, ptr @table, i32 0, inrange i32 0, i32 1)
        @words = constant [31 x i8] c"denormal_fpenv(ieee), inrange i"
        declare void @denormal_fpenv(float)
    """)
    assert found["denormal_fpenv"]["convention"] == DEFAULT


def test_a_file_saved_on_windows_reads_alike():
    text = kernel(f"{add('x', 'upward')} ; é\nbr label %next\nnext:\n{add('y', 'downward')}")
    assert Source("\ufeff" + text.replace("\n", "\r\n").replace(" ", "\t")).module == Source(text).module


BAD_INPUT = {
    "syntax": (kernel("\nfadd float %a %b"), 3, "expected"),
    "truncated": (kernel("fadd float %a, %b")[:-11], 3, "end of file"),
    "undefined": (kernel("\nbr label %nowhere\nnext:"), 3, "nowhere"),
    "dominance": (kernel("%x = fadd float %y, %a\n%y = fadd float %a, %a"), 3, "dominate"),
    "with debug info": (
        kernel("%x = fadd float %x, %a")
        + '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}',
        2,
        "PHI",
    ),
    "binary": ("\nBC\xc0\xde\0\0", 2, "NUL"),
    "nesting": ("\n@g = external global " + "[1 x " * 200_000 + "i8" + "]" * 200_000, 2, "nested"),
    "ties away": (kernel(constrained("fadd", "tonearestaway")), 2, "no encoding"),
    "half flushed": (kernel("", '"denormal-fp-math"="ieee,preserve-sign"'), 1, "inputs and outputs"),
    "flushed to plus zero": ("\n" + kernel("", "denormal_fpenv(float: positivezero)"), 2, "positive-zero"),
    "called kernel": (
        kernel("call spir_func void @s()") + "define spir_kernel void @s() { ret void }",
        2,
        "kernel",
    ),
}


@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_is_refused_with_its_line(case):
    text, line, cause = BAD_INPUT[case]
    found_line, message = refusal(Source, text)
    assert cause in message
    assert found_line == line
