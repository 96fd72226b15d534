"""Random LLVM IR: divergent and uniform branches, loops, calls, phis and repeated conditions."""

from tests.waves.assembly import float_bits
from tests.waves.graphs import decides_looping, random_graph
from tests.waves.judge import DEFAULT

ROUNDINGS = {"nearest": "tonearest", "up": "upward", "down": "downward", "zero": "towardzero"}
_WIDTHS = {"half": 16, "float": 32, "double": 64}
_PARAMETERS = "ptr addrspace(1) %memory, i32 %uniform"
_LOAD = "load volatile i32, ptr addrspace(1) %mine"


class RandomProgram:
    """`text` holds kernel `k`, and `tags` what each of its instructions needs.

    An integer trace of the blocks that a lane has passed flows through phis to offset 0 of the memory.
    """

    def __init__(self, rng):
        self.rng, self.tags, self.lines, self.names = rng, {}, [], 0
        self.roundings = ["nearest", *rng.sample(["up", "down", "zero"], rng.randint(1, 2))]
        self.mixes_denormals = rng.random() < 0.5
        self.has_assembly = rng.random() < 0.25
        self.quits = False
        self.callees = []
        for number in range(rng.randint(0, 3)):
            self._function(f"f{number}", rng.choice(["internal", "internal", ""]), rng.randint(1, 6))
            self.callees.append(f"f{number}")
        self._function("k", "amdgpu_kernel", rng.randint(4, 12))
        self.lines.append("declare float @outside(float) memory(none) nounwind willreturn")
        self.text = "\n".join(self.lines) + "\n"

    def _emit(self, instruction):
        self.names += 1
        self.lines.append(f"  %v{self.names} = {instruction}")
        return f"%v{self.names}"

    def _function(self, name, linkage, size):
        rng, self.is_kernel = self.rng, name == "k"
        self.is_strict = rng.random() < 0.75
        self.default, attributes = dict(DEFAULT), "strictfp" * self.is_strict
        if self.mixes_denormals:
            for field, suffix in (("denormal_f32", "-f32"), ("denormal_f16f64", "")):
                self.default[field] = rng.choice(["flush", "preserve"])
                spelling = "ieee" if self.default[field] == "preserve" else "preserve-sign"
                attributes += f' "denormal-fp-math{suffix}"="{spelling},{spelling}"'
        attributes += "" if self.is_kernel else rng.choice(["", "", " noinline", " alwaysinline"])
        returned = "void" if self.is_kernel else "i32"
        self.lines += [f"define {linkage} {returned} @{name}({_PARAMETERS}) {attributes} {{", "entry:"]
        lane = self._emit("call i32 @llvm.amdgcn.workitem.id.x()")
        self.lines.append(f"  %mine = getelementptr [4 x i32], ptr addrspace(1) %memory, i32 {lane}")
        self.lines.append("  %sink = getelementptr i8, ptr addrspace(1) %mine, i32 8")
        self.inputs = {type: self._emit(f"load volatile {type}, ptr addrspace(1) %sink") for type in _WIDTHS}
        # The same few values decide several branches, which invites jump threading.
        self.repeated = [self._emit(_LOAD), self._emit(_LOAD), "%uniform"]
        self.lines.append("  br label %b0")
        graph = random_graph(rng, size)
        for block in range(len(graph)):
            self._block(graph, block)
        self.lines.append("}")

    def _block(self, graph, block):
        sources = [source for source, targets in enumerate(graph) for target in targets if target == block]
        self.lines.append(f"b{block}:")
        trace, x = "0", self.inputs["float"]
        if sources:
            trace = self._emit("phi i32 " + ", ".join(f"[ %trace{s}, %b{s} ]" for s in sources))
            x = self._emit("phi float " + ", ".join(f"[ %x{s}, %b{s} ]" for s in sources))
        decider = self.rng.choice(self.repeated)
        for _ in range(self.rng.choice((0, 0, 1, 1, 2, 3))):
            if self.callees and self.rng.random() < 0.25:
                callee = self.rng.choice(self.callees)
                decider = self._emit(f"call i32 @{callee}({_PARAMETERS}) {'strictfp' * self.is_strict}")
            else:
                x = self._arithmetic(x)
        self.lines.append(f"  %x{block} = freeze float {x}")
        self.lines.append(f"  %trace{block} = add i32 {self._emit(f'mul i32 {trace}, 33')}, {block + 1}")
        self._terminator(graph, block, decider)

    def _terminator(self, graph, block, decider):
        rng, labels = self.rng, [f"label %b{target}" for target in graph[block]]
        if not labels:
            self.lines.append(f"  store volatile i32 %trace{block}, ptr addrspace(1) %mine")
            self.lines.append(f"  store volatile float %x{block}, ptr addrspace(1) %sink")
            if block < len(graph) - 1 and rng.random() < 0.3:
                self.lines += ["  call void @llvm.amdgcn.endpgm()", "  unreachable"]
                self.quits = True
                return
            self.lines.append("  ret void" if self.is_kernel else f"  ret i32 {rng.randrange(4)}")
            return
        if len(labels) == 1:
            self.lines.append(f"  br {labels[0]}")
            return
        if decides_looping(graph, block) or rng.random() < 0.25:
            decider = self._emit(_LOAD)
        if len(labels) == 2:
            bit = self._emit(f"and i32 {decider}, {rng.choice((1, 1, 2))}")
            condition = self._emit(f"icmp {rng.choice(('eq', 'ne'))} i32 {bit}, 0")
            self.lines.append(f"  br i1 {condition}, {', '.join(labels)}")
        else:
            cases = " ".join(f"i32 {number}, {label}" for number, label in enumerate(labels[1:]))
            self.lines.append(f"  switch i32 {self._emit(f'and i32 {decider}, 3')}, {labels[0]} [ {cases} ]")

    def _arithmetic(self, x):
        """Half of the f32 operations take a loop invariant, which the optimiser would like to hoist."""
        rng = self.rng
        if rng.random() < 0.06:
            return self._emit(
                f"call float @outside(float {self.inputs['float']}) {'strictfp' * self.is_strict}"
            )
        if (
            self.has_assembly and rng.random() < 0.1
        ):  # It leaves any mode behind, once its operand has arrived.
            return self._emit(f'call float asm sideeffect "s_sleep 0", "=v,0"(float {x})')
        type = rng.choice(("float", "float", "float", "double", "half"))
        operand = x if type == "float" and rng.random() < 0.5 else self.inputs[type]
        name, width = rng.choice(("fadd", "fmul", "fsub")), _WIDTHS[type]
        rounding = rng.choice(self.roundings) if self.is_strict else "nearest"
        constant = 257.0 + 2 * len(self.tags)
        suffix = "f32" if type == "float" else "f16f64"
        needs = {f"rounding_{suffix}": rounding, f"denormal_{suffix}": self.default[f"denormal_{suffix}"]}
        self.tags[float_bits(constant, width)] = needs
        if self.is_strict:
            result = self._emit(
                f"call {type} @llvm.experimental.constrained.{name}.f{width}"
                f"({type} {operand}, {type} {constant}, "
                f'metadata !"round.{ROUNDINGS[rounding]}", metadata !"fpexcept.ignore") strictfp'
            )
        else:
            result = self._emit(f"{name} {type} {operand}, {constant}")
        if type != "float" or operand != x:
            self.lines.append(f"  store volatile {type} {result}, ptr addrspace(1) %sink")
        return result if type == "float" else x
