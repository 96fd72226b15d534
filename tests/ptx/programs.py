"""Random straight-line kernels that mix modes with every kind of dependence."""

from tests.ptx.support import kernel

_ROUNDED = [
    "add.{mode}.f32 {f}, {f}, {f};",
    "mul.{mode}.f32 {f}, {f}, {f};",
    "fma.{mode}.f32 {f}, {f}, {f}, {f};",
    "@{p} add.{mode}.f32 {f}, {f}, {f};",
    "{{ .reg .f32 t; sub.{mode}.f32 t, {f}, {f}; neg.f32 {f}, t; }}",
]
_OTHERS = [
    "mov.f32 {f}, {f};",
    "mov.b32 {r}, {f};",
    "mov.b32 {f}, {r};",
    "mov.b64 %d7, {{{r}, {r}}};",
    "mov.b64 {{%r0, %r1}}, %d7;",
    "setp.lt.s32 %p0|%p1, {r}, {r};",
    "setp.lt.f32 {p}, {f}, {f};",
    "selp.f32 {f}, {f}, {f}, {p};",
    "@!{p} mov.f32 {f}, {f};",
    "add.cc.u32 {r}, {r}, {r};",
    "addc.u32 {r}, {r}, {r};",
    "add.s64 {d}, {d}, {offset};",
    "ld{space}.f32 {f}, [{d}+{offset}];",
    "ld{space}.v2.f32 {{%f0, %f1}}, [{d}+{offset}];",
    "st{space}.f32 [{d}+{offset}], {f};",
    "st{space}.v2.f32 [{d}+{offset}], {{{f}, {f}}};",
    "st{space}.u8 [{d}+{offset}], {r};",
    "shfl.sync.idx.b32 {f}, {f}, 0, 31, -1;",
]
_RARE = [
    "bar.sync 0;",
    "atom.global.add.u32 {r}, [{d}], {r};",
    "ld.volatile.global.f32 {f}, [{d}];",
    "mov.u32 {r}, %clock;",
    "div.rz.f32 {f}, {f}, {f};",
    "add.rp.f64 %d6, %d6, %d7;",
    "// a remark",
]


class _Choices(dict):
    def __init__(self, random):
        self.random = random
        self.floats = random.choice([4, 12, 40])
        self.modes = random.sample(["rn", "rz", "rm", "rp", "rn.ftz", "rz.ftz"], random.choice([2, 2, 3, 4]))

    def __missing__(self, kind):
        if kind == "mode":
            return self.random.choice(self.modes)
        if kind == "space":
            return self.random.choice(["", ".global", ".shared"])
        if kind == "offset":
            return self.random.choice([0, 4, 8])
        return f"%{kind}{self.random.randrange(self.floats if kind == 'f' else 3)}"


def random_kernel(random):
    choices = _Choices(random)
    kinds = random.choices([_ROUNDED, _OTHERS, _RARE], [10, 10, 1], k=random.randrange(5, 70))
    return kernel("\n".join([random.choice(kind).format_map(choices) for kind in kinds] + ["ret;"]))


def random_order(ops, random):
    """Any order that the ops' `after` lists allow."""
    order = []
    while len(order) < len(ops):
        ready = []
        for n in (n for n in range(len(ops)) if n not in order):
            if "after" not in ops[n]:
                ready = ready or [n]
                break
            if set(ops[n]["after"]) <= set(order):
                ready.append(n)
        order.append(random.choice(ready))
    return order


def unrolled(lanes, width=1):
    """Each lane loads `width` values, works in two modes, and stores. Grouping keeps all of them live."""
    lines = []
    for lane in range(lanes):
        values = [f"%f{lane * width + n}" for n in range(width)]
        lines += [f"ld.shared.f32 {value}, [%d0+{4 * n}];" for n, value in enumerate(values, lane * width)]
        lines += [f"mul.{mode}.f32 {v}, {v}, {v};" for mode in ("rn", "rz") for v in values]
        lines += [f"st.global.f32 [%d1+{4 * n}], {value};" for n, value in enumerate(values, lane * width)]
    return "\n".join(lines)
