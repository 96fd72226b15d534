"""Small inputs and their replies: the examples of the OpenAPI schema, and what warms a new worker up."""

from schemas.module import Module
from schemas.plan import Plan
from schemas.verdict import Verdict

MODULE: Module = {
    "functions": [
        {
            "name": "accumulate",
            "kind": "kernel",
            "blocks": [
                {"id": "entry", "requires": {"rounding_f32": "nearest"}, "successors": ["loop"]},
                {
                    "id": "loop",
                    "ops": [{"denormal_f32": "flush", "rounding_f32": "down"}],
                    "successors": ["loop", "done"],
                    "weights": [99, 1],
                },
                {"id": "done"},
            ],
        }
    ]
}

PLAN: Plan = {
    "functions": [
        {
            "name": "accumulate",
            "initial": {
                "denormal_f32": "flush",
                "denormal_f16f64": "preserve",
                "rounding_f32": "nearest",
                "rounding_f16f64": "nearest",
            },
            "orders": [],
            "writes": [
                {"block": "entry", "before": 1, "set": {"rounding_f32": "down", "rounding_f16f64": "nearest"}}
            ],
            "prologues": [],
        }
    ],
    "cost": {"writes": 1, "prologues": 0, "executed": 1.0},
    "optimal": True,
}

VERDICT: Verdict = {"valid": True, "violations": [], "cost": PLAN["cost"]}

PTX = """\
.version 7.0
.target sm_80
.address_size 64
.visible .entry width(.param .u64 bounds)
{
    .reg .f32 %f<5>;
    .reg .b64 %rd<2>;
    ld.param.u64 %rd1, [bounds];
    ld.global.v2.f32 {%f1, %f2}, [%rd1];
    mul.rm.f32 %f3, %f1, %f1;
    sub.rp.f32 %f4, %f2, %f3;
    st.global.f32 [%rd1], %f4;
    ret;
}
"""

LLVM = """\
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @upper(ptr addrspace(1) %out, float %a, float %b) strictfp {
  %sum = call float @llvm.experimental.constrained.fadd.f32(
      float %a, float %b, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  store float %sum, ptr addrspace(1) %out
  ret void
}

declare float @llvm.experimental.constrained.fadd.f32(float, float, metadata, metadata)
"""
