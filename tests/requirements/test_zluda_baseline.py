"""The benchmark's baseline has the reader's blocks and calls, and asks for more in the order of the text."""

import solver
from bench.zluda_requirements import zluda_module
from formats.ptx import Source

PTX = """
.version 8.0
.target sm_80
.extern .func log();
.entry k() {
    .reg .f32 %f<9>; .reg .b16 %h; .reg .pred %p;
    mul.ftz.f32 %f1, %f0, %f0;
    cvt.f32.f16 %f2, %h;
    div.rz.ftz.f32 %f3, %f1, %f2;
    @%p call log, ();
    neg.ftz.f32 %f4, %f3;
    cvt.rzi.s32.f32 %f5, %f4;
}
"""


def test_requirements_stand_in_the_order_of_the_text():
    module = zluda_module(PTX)
    solver.validate(module)
    first, call, last = module["functions"][1]["blocks"]
    assert first["ops"] == [
        {"denormal_f32": "flush", "rounding_f32": "nearest"},
        {"denormal_f32": "preserve", "denormal_f16f64": "preserve"},
        {"denormal_f32": "preserve", "rounding_f32": "nearest"},
        {"denormal_f32": "flush", "rounding_f32": "zero"},
    ]
    assert call == Source(PTX).module["functions"][1]["blocks"][1]
    assert last["ops"] == [{"denormal_f32": "preserve"}]
