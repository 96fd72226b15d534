"""Runs PTX from top to bottom on symbolic values, with none of the reader's code.

A result is a hash of the opcode and its inputs, so two texts have the same trace only if every instruction
reads the same definitions. Addresses are real numbers, so accesses overlap as they would in memory.
"""

import re
from collections import Counter

_COMMENT = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_NOT_CODE = re.compile(r"\.(?:loc|file)\s[^\n]*|(?<![\w.:])[\w$%]+:(?!:)")
_PIECE = re.compile(r"\s*(?:([{}])|(?:@(!?)([\w$%]+)\s+)?([a-z][\w.:]*)([^;]*);|(\.reg[^;]*;)|[^;{}]*;?)")
_TOKEN = re.compile(r"-?[\w$%]+")
_FIRST = re.compile(r"\s*(\{[^}]*\}|[^,]*)")
_ORDERED = re.compile(r"bar|membar|fence|atom|red\b|cp|mbarrier|call|\w+\.volatile")
_CONTROL = re.compile(r"bra|brx|ret|exit|trap")


def trace(text, pointers=()):
    """What ran with which inputs, and the state at each branch. `pointers` presets some registers."""
    machine = _Machine(dict(pointers))
    for brace, negated, guard, opcode, operands, declaration in _PIECE.findall(
        _NOT_CODE.sub("", _COMMENT.sub("", text))
    ):
        if brace == "{":
            machine.scopes.append({})
        elif brace:
            machine.scopes.pop()
        elif declaration and len(machine.scopes) > 2:
            machine.scopes[-1].update(dict.fromkeys(_TOKEN.findall(declaration), 0))
        elif opcode:
            machine.run(opcode, operands, (negated, machine.value(guard)) if guard else None)
    return machine.events


class _Machine:
    def __init__(self, pointers):
        self.scopes = [pointers]
        self.memory = {}
        self.events = Counter()
        self.epoch = self.exchange = self.memory_digest = self.register_digest = 0

    def value(self, token):
        if re.fullmatch(r"-?\d+", token):
            return int(token)
        return self._scope(token).get(token, hash(token))

    def _scope(self, name):
        return next((scope for scope in self.scopes[::-1] if name in scope), self.scopes[0])

    def _assign(self, name, value):
        if self._scope(name) is self.scopes[0]:
            self.register_digest ^= hash((name, self.value(name))) ^ hash((name, value))
        self._scope(name)[name] = value

    def run(self, opcode, operands, guard):
        first = _FIRST.match(operands)[1]
        has_result = "[" not in first and not re.match(r"bar(rier)?\.(?!red)|bra|call", opcode)
        results = [name for name in _TOKEN.findall(first) if name != "_"] if has_result else []
        inputs = [self.value(token) for token in _TOKEN.findall(operands.replace(first, "", has_result))]
        if re.match("addc|subc|madc", opcode):
            inputs.append(self.value("carry"))
        if ".cc" in opcode:
            results.append("carry")
        if opcode in ("add.s64", "add.s32") and not guard:
            outcome = sum(inputs)
            self._assign(results[0], outcome)
        else:
            outcome = hash((opcode, guard, *inputs, self._context(opcode, operands, inputs)))
            for n, name in enumerate(results):
                self._assign(name, hash((outcome, n, self.value(name) if guard else 0)))
        self.events[opcode, outcome] += 1

    def _context(self, opcode, operands, inputs):
        """What the instruction sees besides its operands."""
        if _CONTROL.match(opcode):
            return self.memory_digest, self.register_digest
        if _ORDERED.match(opcode):
            self.epoch = hash((self.epoch, opcode, self.memory_digest, *inputs))
            return self.epoch
        if re.match("shfl|vote", opcode) or "%clock" in operands:
            self.exchange = hash((self.exchange, opcode, *inputs))
            return self.exchange
        if opcode.startswith("ld."):
            cells = self._cells(opcode, operands)
            return () if ".const" in opcode else (self.epoch, *map(self.memory.get, cells))
        for cell in self._cells(opcode, operands) if opcode.startswith("st.") else ():
            stored = hash((self.epoch, cell, *inputs))
            self.memory_digest ^= self.memory.get(cell, 0) ^ stored
            self.memory[cell] = stored
        return ()

    def _cells(self, opcode, operands):
        """A generic address counts as global."""
        start = sum(map(self.value, _TOKEN.findall(re.search(r"\[(.*)\]", operands)[1])))
        count, bits = re.search(r"(?:\.v(\d))?\.[usbf](\d+)", opcode).groups("1")
        space = re.search("shared|local|param|$", opcode)[0]
        return [(space, start + n) for n in range(int(count) * int(bits) // 8)]
