"""What producers and editors write, and the errors for what they should not."""

import re
from random import Random

import pytest

import solver
from formats.ptx import Source
from schemas.errors import InputError
from tests.ptx.support import EXAMPLES, FIRST_LINE, HEAD, blocks_of, error_of, functions_of, kernel

DEBUG = """\
.version 7.8
.target sm_80, debug
.address_size 64
.global .align 1 .b8 $str[3] = {59, 125, 0};
.extern .shared .align 16 .b8 pool[];
.global .texref image;
.visible .global .attribute(.managed) .align 8 .u64 where = generic($str)+1;
.visible .entry k(
	.param .u64 .ptr .global .align 16 data,
	.param .align 8 .b8 shape[24]
) .maxntid 128, 1, 1 .minnctapersm 2
{
	.reg .f32 %f<4>; /* a comment with ; and } and
	add.rp.f32 %f0, %f0, %f0; */
	.loc 1 10 0
$L__func_begin0:
	.loc 1 3 5, function_name $L__info_string0, inlined_at 1 10 0
	.pragma "nounroll";
	add.rz.f32 %f0, %f1, %f2; // "an open string
$L__func_end0:
}
	.file 1 "C:/a b//k{.cu", 1700000000, 321
	.section .debug_str
	{
$L__info_string0:
.b8 107, 0
.b64 $L__func_begin0
	}
"""

EARLY = """\
.version 1.4
.target sm_13
.tex .u32 image;
.const .align 4 .b8 table[8] = {0,0,128,63,0,0,0,64};
.file 1 "<command-line>"
.entry k (
	.param .u64 __cudaparm_k_out)
{
	.reg .f32 %f<3>;
	.shared .align 4 .b8 __cuda_tile[64];
	.loc 15 4 0
$LDWbegin_k:
	mul.f32 %f1, %f2, %f2;
	exit;
$LDWend_k:
} // k
@@DWARF .section .debug_info, "",@progbits
"""


def test_debug_information_and_comments_are_passed_over():
    note = "line 19: add.rz.f32 %f0, %f1, %f2"
    op = {"denormal_f32": "preserve", "rounding_f32": "zero", "note": note}
    assert functions_of(DEBUG) == {
        "k": {"name": "k", "kind": "kernel", "blocks": [{"id": "entry", "ops": [op]}]}
    }


def test_isa_1():
    (block,) = functions_of(EARLY)["k"]["blocks"]
    assert (block["ops"][0]["denormal_f32"], block["exit"]) == ("flush", True)


@pytest.mark.parametrize("text", [DEBUG, EARLY, *(path.read_text() for path in EXAMPLES)], ids=len)
@pytest.mark.parametrize(
    ("old", "new"),
    [("\n", "\r\n"), ("\n", "\r"), (" ", "\t"), ("\t", "    "), ("\n", " \t\n"), ("// ", "// größe\f")],
)
def test_the_way_a_file_is_saved_changes_nothing(text, old, new):
    assert Source("\ufeff" + text.replace(old, new).rstrip()).module == Source(text).module


@pytest.mark.parametrize(
    "operand", ["( 1 << 3 ) | ~ 4", "8 / 2 % 3", "1 != 2 ? 3 : 4", "(.s64) 3", "%tid .x", "/* ; */ 1"]
)
def test_an_operand_may_be_an_expression(operand):
    (block,) = blocks_of(f"mov.u32 %r0, {operand};\nadd.rz.f64 %d0, %d1, %d2;")
    assert [op["note"] for op in block["ops"]] == ["line 7: add.rz.f64 %d0, %d1, %d2"]


def test_a_module_may_be_one_line():
    text = kernel("@%p0 bra a; add.f32 %f0, %f1, %f2; a: ret;").replace("\n", " ")
    assert len(functions_of(text)["k"]["blocks"]) == 3


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("add.rx.f32 %f0, %f1, %f2;", "unknown floating-point instruction 'add.rx.f32'"),
        ("frobnicate.f32 %f0, %f1;", "unknown floating-point instruction 'frobnicate.f32'"),
        ("mov.b32 %r0, %r1\nadd.rz.f32 %f0, %f1, %f2;", "expected a statement and its semicolon"),
        (".reg .f32 x\nadd.rz.f32 x, x, x;", "expected a statement and its semicolon"),
        ("bra nowhere;", "there is no label 'nowhere' in scope"),
        ("bra inner;\n{ inner: ret; }", "there is no label 'inner' in scope"),
        ("a: a: ret;", "the label 'a' is defined twice"),
        ("call missing;", "there is no function 'missing'"),
        ("call k;", "'k' is a kernel, and cannot be called"),
        ("brx.idx %r0, a; a: ret;", "an indirect branch needs a .branchtargets list"),
        ("t: .branchtargets L<9999999>;", "L<9999999> names more labels than the file holds"),
        ("/* never closed", "this comment is never closed"),
        ('.pragma "open;', "this string is not closed on its line"),
        (".entry other() { ret; }", "'other' starts before 'k' has its closing brace"),
    ],
)
def test_an_error_in_a_body_names_its_line(body, message):
    assert error_of(kernel(body)).startswith(f"line {FIRST_LINE}: {message}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// nothing\n", "line 1: this is not PTX"),
        ("\n__global__ void k() {}", "line 2: expected PTX, which starts with a .version directive"),
        (".version 8.0\n.entry k() {}", "line 2: expected a .target directive"),
        (HEAD + ".func f() {}\n.func f() {}", "line 5: 'f' is defined twice"),
        (HEAD + ".func f();\n.entry f() {}", "line 5: 'f' is declared both as a kernel and as a function"),
        (HEAD + ".global .u32 x = 1\n.entry k() { ret; }", "line 4: this declaration lacks its semicolon"),
        (HEAD + ".entry k() {\nret;\n", "line 5: the file ends inside 'k', which opens at line 4"),
        (HEAD + ".entry k() {}\n}", "line 5: expected a variable or a function, found '}'"),
    ],
)
def test_an_error_outside_a_body_names_its_line(text, message):
    assert error_of(text).startswith(message)


def test_a_file_cut_anywhere_in_a_function_is_refused():
    for end in range(DEBUG.index(".visible .entry") + 1, DEBUG.index("}\n\t.file") + 1):
        assert re.match(r"line \d+: ", error_of(DEBUG[:end]))


def test_deep_nesting_and_long_functions_need_no_recursion():
    chain = "".join(f"L{n}: @%p0 bra L{n + 1};" for n in range(3000))
    assert len(blocks_of("{" * 3000 + chain + "L3000:" + "}" * 3000)) == 6001


def mutated(text, random):
    tokens = re.findall(r"\s+|[\w%$]+|.", text)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(tokens))
        source = random.randrange(len(tokens))
        stray = random.choice([*'{}()[];:,@!|."\0\ré', "/*", "//", "call", "bra", ".loc", "9" * 5000])
        tokens[at : at + random.choice([0, 1, 1, 4])] = random.choice(
            [[], [stray], tokens[source : source + random.randint(1, 12)]]
        )
    return "".join(tokens)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_is_refused_or_planned_and_never_crashes(seed):
    random, accepted = Random(seed), 0
    samples = [DEBUG, EARLY, *(path.read_text() for path in EXAMPLES)]
    for _ in range(400):
        try:
            source = Source(mutated(random.choice(samples), random))
        except InputError as error:
            assert error.loc[0] == "line"
            continue
        result = Source(source.apply(solver.plan(source.module)))
        assert len(result.module["functions"]) == len(source.module["functions"])
        accepted += 1
    assert accepted > 40
