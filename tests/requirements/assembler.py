"""Asks ptxas which floating-point opcodes exist."""

import itertools
import re
import subprocess

FLOATS = ["f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64"]
NARROW = ["tf32", "e4m3x2", "e5m2x2", "e2m1x2", "e2m3x2", "e3m2x2", "ue8m0x2", "e4m3x4", "e2m1x4"]
INTEGERS = ["u8", "s16", "u32", "s32", "s64"]
ROUNDINGS = ["", "rn", "rz", "rm", "rp"]
REGISTERS = {
    "%c": "u8 e2m1x2",
    "%h": "f16 bf16 s16 u16 b16 e4m3x2 e5m2x2 e2m3x2 e3m2x2 ue8m0x2 e2m1x4",
    "%d": "f64 f32x2 s64 b64",
}


def register(type_name):
    return next((name for name, types in REGISTERS.items() if type_name in types.split()), "%r")


def opcodes(*choices):
    return [".".join(filter(None, words)) for words in itertools.product(*choices)]


def maybe(*words):
    return ["", *words]


def arithmetic():
    arities = {1: "abs neg rcp sqrt rsqrt sin cos tanh ex2 lg2", 2: "add sub mul div copysign", 3: "fma mad"}
    for count, names in arities.items():
        for type_name in FLOATS:
            kinds = [*ROUNDINGS, "approx", "full"]
            extras = maybe("sat", "relu", "oob", "oob.relu", "oob.sat") if count == 3 else maybe("sat")
            for opcode in opcodes(names.split(), kinds, maybe("ftz"), extras, [type_name]):
                yield opcode, [register(type_name)] * (count + 1)
    for name, narrow in itertools.product(["add", "sub", "mul", "fma"], ["f16", "bf16"]):
        for opcode in opcodes([name], ROUNDINGS, maybe("ftz"), maybe("sat"), ["f32"], [narrow]):
            yield opcode, ["%r", "%h", *["%h"] * (name == "fma"), "%r"]


def comparisons():
    tests = ["lt", "geu", "nan", "lo"]
    for source in FLOATS:
        a = register(source)
        for opcode in opcodes(["min", "max"], maybe("ftz"), maybe("NaN"), maybe("xorsign.abs"), [source]):
            yield opcode, [a] * 3
        yield f"min.abs.{source}", [a] * 4
        yield f"testp.subnormal.{source}", ["%p", a]
        yield f"redux.sync.max.abs.NaN.{source}", [a, a, "%r"]
        for opcode in opcodes(["setp"], tests, maybe("ftz"), [source]):
            yield opcode, ["%p|%q" if "x2" in source else "%p", a, a]
    for result, source in itertools.product([*FLOATS, "u16", "u32", "b32"], [*FLOATS, "s32", "u32", "b16"]):
        d, a = register(result), register(source)
        if result in FLOATS or source in FLOATS:
            for opcode in opcodes(["set"], tests, maybe("ftz"), [result], [source]):
                yield opcode, [d, a, a]
            for opcode in opcodes(["slct"], maybe("ftz"), [result], [source]):
                yield opcode, [d, d, d, a]


def conversions():
    for result, source in itertools.product(FLOATS + NARROW + INTEGERS, repeat=2):
        if result in INTEGERS and source in INTEGERS:
            continue
        kinds = [*ROUNDINGS, "rni", "rmi", "rna", "rs"]
        clamps = maybe("sat", "relu", "satfinite", "relu.satfinite")
        for opcode in opcodes(["cvt"], kinds, maybe("ftz"), clamps, [result], [source]):
            sources = [register(source)] * (2 if result.endswith("x2") and source == "f32" else 1)
            sources = ["{%r, %r, %r, %r}"] if result.endswith("x4") else sources
            yield opcode, [register(result), *sources, *["%r"] * (".rs." in opcode)]


def atomics():
    for type_name, vector in itertools.product([*FLOATS, "e4m3x4"], maybe("v2", "v4", "v8")):
        one = register(type_name)
        value = "{" + ", ".join([one] * int(vector[1])) + "}" if vector else one
        tail = (["add", "min", "exch"], maybe("noftz"), [vector], [type_name])
        spaces = maybe("global", "shared", "shared::cluster")
        for opcode in opcodes(["atom"], spaces, *tail):
            yield opcode, [value, "[%d]", value]
        for opcode in opcodes(["red", "multimem.red"], spaces, *tail):
            yield opcode, ["[%d]", value]
        for opcode in opcodes(["multimem.ld_reduce"], maybe("global"), *tail):
            yield opcode, [value, "[%d]"]
        for opcode in opcodes(["cp.reduce.async.bulk.global.shared::cta.bulk_group"], *tail):
            yield opcode, ["[%d]", "[%d]", "16"]


def accepted(instructions, folder, version="8.8", target="sm_100a"):
    """The opcodes of those instructions that ptxas has no complaint about."""
    instructions = list(instructions)
    head = f".version {version}\n.target {target}\n.address_size 64\n.entry k() {{\n"
    head += ".reg .b8 %c; .reg .b16 %h; .reg .b32 %r; .reg .b64 %d; .reg .pred %p, %q;\n"
    body = "".join(f"{opcode} {', '.join(operands)};\n" for opcode, operands in instructions)
    (source := folder / "forms.ptx").write_text(head + body + "}\n")
    command = ["ptxas", f"-arch={target}", source, "-o", folder / "forms.cubin"]
    errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert "Parsing error" not in errors, errors[-500:]
    refused = {int(line) for line in re.findall(r"line (\d+); error", errors)}
    numbered = enumerate(instructions, head.count("\n") + 1)
    return [opcode for line, (opcode, _) in numbered if line not in refused]
