"""Random JSON modules, and a compiler that applies a plan to one as the format describes."""

from collections import defaultdict

from schemas.mode import FIELDS
from tests.waves.graphs import random_graph

_VALUES = {"denormal": ("flush", "preserve"), "rounding": ("nearest", "up", "down", "zero")}
_BITS = {"nearest": 0, "up": 1, "down": 2, "zero": 3, "flush": 0, "preserve": 3}
_OFFSETS = {"rounding_f32": 0, "rounding_f16f64": 2, "denormal_f32": 4, "denormal_f16f64": 6}
_BARRIER = 'call void asm sideeffect "", "~{exec}"()'  # Otherwise the scheduler moves writes past markers.


def random_module(rng):
    fields = rng.sample(FIELDS, rng.randint(1, 3))

    def needs():
        chosen = rng.sample(fields, rng.randint(1, len(fields)))
        return {field: rng.choice(_VALUES[field.partition("_")[0]][:3]) for field in chosen}

    def op():
        roll = rng.random()
        if roll < 0.25:
            return {"call": rng.choice(functions)["name"]}
        return {"clobber": True} if roll < 0.29 else needs()

    def blocks(size):
        return [
            {
                "id": f"b{block}",
                "ops": [op() for _ in range(rng.choice((0, 0, 1, 1, 2)))],
                "successors": [f"b{target}" for target in targets],
                "uniform": rng.random() < 0.2,
            }
            for block, targets in enumerate(random_graph(rng, size))
        ]

    functions = [{"name": "outside", "kind": "function", "preserves_mode": rng.random() < 0.7}]
    for number in range(rng.randint(0, 2)):
        function = {"name": f"f{number}", "kind": "function", "blocks": blocks(rng.randint(1, 6))}
        functions.append(function | ({"convention": needs()} if rng.random() < 0.2 else {}))
    functions.append({"name": "k", "kind": "kernel", "blocks": blocks(rng.randint(4, 14))})
    options = {"target": rng.choice(("gfx9", "gfx10")), "objective": rng.choice(("speed", "speed", "size"))}
    return {"functions": functions, "options": options}


class Compiler:
    """Each op becomes a marker, numbered in `tags`, and each branch a random choice by lane or by wave."""

    def __init__(self, module, plan):
        self.tags, self.lines = {}, []
        self.functions = {function["name"]: function for function in module["functions"]}
        for planned in plan["functions"]:
            self._function(self.functions[planned["name"]], planned)
        self.text = "\n".join(self.lines)

    def _function(self, function, planned):
        head = "amdgpu_kernel" if function["kind"] == "kernel" else "internal"
        self.lines.append(f"define {head} void @{function['name']}(ptr addrspace(1) %memory) noinline {{")
        self.lines += [*_write(planned.get("initial") or {}), f"br label %{function['blocks'][0]['id']}"]
        writes, detours = defaultdict(list), {}
        for write in planned["writes"]:
            writes[write["block"], write["before"]] += _write(write["set"])
        for number, prologue in enumerate(planned["prologues"]):
            detours |= {(source, prologue["block"]): f"p{number}" for source in prologue["from"]}
            self.lines += [f"p{number}:", *_write(prologue["set"]), f"br label %{prologue['block']}"]
        for block in function["blocks"]:
            name = block["id"]
            self.lines.append(f"{name}:")
            for index, op in enumerate(block["ops"]):
                self.lines += [*writes[name, index], *self._op(op)]
            self.lines += writes[name, len(block["ops"])]
            self.lines += _branch(
                block, [detours.get((name, target), target) for target in block["successors"]]
            )
        self.lines.append("}")

    def _op(self, op):
        if "clobber" in op:
            return _marker(0)
        if "call" not in op:
            self.tags[len(self.tags) + 1] = op
            return _marker(len(self.tags))
        callee = self.functions[op["call"]]
        if "blocks" in callee:
            return [f"call void @{callee['name']}(ptr addrspace(1) %memory)"]
        return [] if callee["preserves_mode"] else _marker(0)


def _marker(number):
    return [_BARRIER, f"call void @llvm.amdgcn.s.sleep(i32 {number})", _BARRIER]


def _write(values):
    return [
        f"call void @llvm.amdgcn.s.setreg(i32 {1 | _OFFSETS[field] << 6 | 1 << 11}, i32 {_BITS[value]})"
        for field, value in values.items()
    ]


def _branch(block, targets):
    if len(targets) < 2:
        return [f"br label %{targets[0]}" if targets else "ret void"]
    name = block["id"]
    pick = "call i32 @llvm.amdgcn.readfirstlane.i32(i32 {})" if block["uniform"] else "freeze i32 {}"
    cases = " ".join(f"i32 {number}, label %{target}" for number, target in enumerate(targets[1:]))
    return [
        f"%{name}.lane = call i32 @llvm.amdgcn.workitem.id.x()",
        f"%{name}.at = getelementptr i32, ptr addrspace(1) %memory, i32 %{name}.lane",
        f"%{name}.word = load volatile i32, ptr addrspace(1) %{name}.at",
        f"%{name}.pick = {pick.format(f'%{name}.word')}",
        f"%{name}.case = and i32 %{name}.pick, {1 if len(targets) == 2 else 3}",
        f"switch i32 %{name}.case, label %{targets[0]} [ {cases} ]",
    ]
