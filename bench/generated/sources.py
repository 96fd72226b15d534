"""PTX and LLVM IR: kernels of loops that mostly keep to one mode, with directed rounding here and there."""

from collections.abc import Iterator
from random import Random

_LOOPS = 4
_STEPS = 12


def ptx(kernels: int, seed: int = 0) -> str:
    random = Random(seed)
    lines = [".version 7.0", ".target sm_80", ".address_size 64"]
    for n in range(kernels):
        lines += _ptx_kernel(f"k{n}", random)
    return "\n".join(lines) + "\n"


def llvm(kernels: int, seed: int = 0) -> str:
    random = Random(seed)
    lines = ['target triple = "amdgcn-amd-amdhsa"']
    for n in range(kernels):
        lines += _llvm_kernel(f"k{n}", random)
    lines.append("declare float @llvm.experimental.constrained.fadd.f32(float, float, metadata, metadata)")
    return "\n".join(lines) + "\n"


def _modes(random: Random, usual: str, others: tuple[str, ...]) -> list[str]:
    """Those of one loop's steps. Every fourth loop, on average, mixes them."""
    return random.choices((usual, *others) if random.random() < 0.25 else (usual,), k=_STEPS)


def _ptx_kernel(name: str, random: Random) -> Iterator[str]:
    yield f".visible .entry {name}(.param .u64 data)\n{{"
    yield f"\t.reg .pred %p;\n\t.reg .b32 %r;\n\t.reg .b64 %rd;\n\t.reg .f32 %sum<4>, %f<{2 * _STEPS}>;"
    yield "\tld.param.u64 %rd, [data];\n\tld.global.v4.f32 {%sum0, %sum1, %sum2, %sum3}, [%rd];"
    for loop in range(_LOOPS):
        yield "\tmov.u32 %r, %tid.x;\n\tsetp.eq.u32 %p, %r, 0;"
        yield f"\t@%p bra done{loop};\nloop{loop}:"
        for n, mode in enumerate(_modes(random, "rn.ftz", ("rm.ftz", "rp.ftz", "rn"))):
            term, total = f"%f{_STEPS + n}", f"%sum{n % 4}"
            yield f"\tld.global.f32 %f{n}, [%rd+{4 * random.randrange(256)}];"
            yield f"\tmov.b32 {term}, %f{n};"
            yield f"\t{random.choice(('add', 'mul'))}.{mode}.f32 {total}, {total}, {term};"
        yield "\tadd.u64 %rd, %rd, 1024;\n\tsub.u32 %r, %r, 1;\n\tsetp.ne.u32 %p, %r, 0;"
        yield f"\t@%p bra loop{loop};\ndone{loop}:"
    yield "\tst.global.v4.f32 [%rd], {%sum0, %sum1, %sum2, %sum3};\n\tret;\n}"


def _llvm_kernel(name: str, random: Random) -> Iterator[str]:
    yield f"define amdgpu_kernel void @{name}(ptr addrspace(1) %data, i32 %count) strictfp {{"
    yield "block0:\n  br label %block1"
    for loop in range(1, _LOOPS + 1):
        yield f"block{loop}:\n  %i{loop} = phi i32 [ 0, %block{loop - 1} ], [ %next{loop}, %block{loop} ]"
        yield f"  %at{loop} = getelementptr float, ptr addrspace(1) %data, i32 %i{loop}"
        yield f"  %x{loop}.0 = load float, ptr addrspace(1) %at{loop}"
        for n, mode in enumerate(_modes(random, "tonearest", ("downward", "upward"))):
            yield (
                f"  %x{loop}.{n + 1} = call float @llvm.experimental.constrained.fadd.f32(float %x{loop}.{n},"
                f' float %x{loop}.0, metadata !"round.{mode}", metadata !"fpexcept.ignore") strictfp'
            )
        yield f"  store float %x{loop}.{_STEPS}, ptr addrspace(1) %at{loop}"
        yield f"  %next{loop} = add i32 %i{loop}, 1\n  %more{loop} = icmp ult i32 %next{loop}, %count"
        yield f"  br i1 %more{loop}, label %block{loop}, label %block{loop + 1}"
    yield f"block{_LOOPS + 1}:\n  ret void\n}}"
