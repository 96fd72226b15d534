"""Runs AMDGPU machine code as one wave: its lanes share the program counter and the MODE register.

Control flow and integers are exact. A floating-point instruction is only reported, with the mode that it
ran under, and yields a small arbitrary number. An instruction that is not known here is an error.
"""

import re
from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from tests.waves.assembly import EXEC, VCC, Operand, float_bits
from tests.waves.integers import OPERATIONS, RELATIONS, WORD, signed

LANES = 6
MOST_STEPS = 5_000
_ROUNDINGS = ("nearest", "up", "down", "zero")
_DENORMALS = ("flush", "flush inputs", "flush outputs", "preserve")
_IGNORED = re.compile(
    r"s_(?:waitcnt.*|nop|clause|inst_prefetch|barrier|code_end)|buffer_(?:gl\d_inv|wbinvl1.*)"
)
_FLOAT = re.compile(r"v_.*_f(?:16|32|64)(?:_|$)|v_fma_mix")
_TYPED = re.compile(r"[sv]_(\w+?)(?:_[iu](?:32|64)(?=_))?_([biu])(16|24|32|64)")
_SELECTIONS = {"DWORD": (0, 32), "WORD_0": (0, 16), "WORD_1": (16, 16)} | {
    f"BYTE_{n}": (8 * n, 8) for n in range(4)
}
# Made-up addresses: of instructions, and of functions and table entries that lie outside the file.
_CODE, _OUTSIDE, _TABLE = 0x1000_0000, 0x2000_0000, 0x3000_0000


class Event(NamedTuple):
    """`kind` is `float` with the instruction's source bits, `marker` with its number, or `outside call`."""

    kind: str
    text: str
    values: tuple
    mode: dict


def noise(*keys):
    """A fixed pseudo-random word. Integers hash alike in every run of Python."""
    return hash(keys) * 0x9E3779B97F4A7C15 >> 64 & WORD


class Wave:
    """Each global load gives a lane its next pseudo-random word, and its stores are kept in `stored`."""

    def __init__(self, code, kernel, seed):
        self.code, self.seed = code, seed
        descriptor = code.descriptors[kernel]
        self.mode = sum(
            descriptor[f"float_{name}"] << 2 * place
            for place, name in enumerate(
                ("round_mode_32", "round_mode_16_64", "denorm_mode_32", "denorm_mode_16_64")
            )
        )
        self.mask_words = 1 if descriptor.get("wavefront_size32") else 2
        self.scalars = [0] * 128
        self.scalars[EXEC] = 2**LANES - 1
        self.vectors = defaultdict(lambda: [0] * 64)
        self.vectors[0][:LANES] = range(LANES)
        self.scc = False
        self.position = code.labels[kernel]
        self.scratch, self.loads, self.stored = {}, Counter(), defaultdict(list)
        self.events, self.ended = [], False

    def run(self):
        """Stops at the end of the program, or after `MOST_STEPS` instructions."""
        for _ in range(MOST_STEPS):
            instruction = self.code.instructions[self.position]
            self.position += 1
            self._handler(instruction.name)(self, instruction, *instruction.operands)
            if self.ended:
                break
        return self

    # Registers

    @property
    def exec(self):
        return self.read(Operand("s", EXEC, self.mask_words))

    def lanes(self):
        mask = self.exec
        return [lane for lane in range(mask.bit_length()) if mask >> lane & 1]

    def read(self, operand, lane=0, width=32):
        kind, value, words = operand
        if kind == "s":
            return sum(self.scalars[value + n] << 32 * n for n in range(words))
        if kind == "v":
            return sum(self.vectors[value + n][lane] << 32 * n for n in range(words))
        if kind == "text":
            return self._address(value)
        return float_bits(value, width) if kind == "float" else value & 2 ** max(width, 32) - 1

    def write(self, operand, value, lane=0):
        for n in range(operand.words):
            if operand.kind == "s":
                self.scalars[operand.value + n] = value >> 32 * n & WORD
            elif operand.kind == "v":
                self.vectors[operand.value + n][lane] = value >> 32 * n & WORD

    def _address(self, expression):
        """`s_getpc` gives 0 here, so a relative address is an absolute one."""
        symbol, relocation, half = re.fullmatch(
            r"(.+)@(rel32|gotpcrel32)@(lo|hi)(?:\+\d+)?", expression
        ).groups()
        address = _CODE + self.code.labels[symbol] if symbol in self.code.labels else _OUTSIDE
        return 0 if half == "hi" else address + _TABLE * (relocation == "gotpcrel32")

    def _sources(self, instruction, operands, lane, sign, width):
        values = []
        for number, operand in enumerate(operands):
            offset, size = _SELECTIONS[instruction.modifiers.get(f"src{number}_sel", "DWORD")]
            value = self.read(operand, lane, 32 if width == 24 else width)
            value = value >> offset & 2**size - 1 if size < 32 else value
            values.append(signed(value, width) if sign == "i" else value & 2**width - 1)
        return values

    def _report(self, kind, instruction, values=()):
        if self.exec:
            mode = {
                "rounding_f32": _ROUNDINGS[self.mode & 3],
                "rounding_f16f64": _ROUNDINGS[self.mode >> 2 & 3],
                "denormal_f32": _DENORMALS[self.mode >> 4 & 3],
                "denormal_f16f64": _DENORMALS[self.mode >> 6 & 3],
            }
            self.events.append(Event(kind, instruction.text, tuple(values), mode))

    # The mode

    def _set_register(self, _, register, value):
        name, offset, size = re.fullmatch(r"hwreg\((\w+)(?:, (\d+), (\d+))?\)", register.value).groups()
        if name == "HW_REG_MODE":
            self._set_mode(int(offset or 0), int(size or 32), self.read(value))

    def _set_mode(self, offset, size, value):
        mask = 2**size - 1 << offset
        self.mode = self.mode & ~mask | value << offset & mask

    def _set_pair(self, instruction, value):
        self._set_mode(0 if instruction.name == "s_round_mode" else 4, 4, value.value)

    def _float(self, instruction, result, *sources):
        name = instruction.name
        width = 32 if "mix" in name else int(re.findall(r"\d\d", name)[-1])
        if name.startswith("v_div_scale"):
            self.write(sources[0], 0)
            sources = sources[1:]
        elif "mac_" in name:  # It adds to its result.
            sources = (*sources, result)
        # A 32-bit literal is the upper half of a double.
        shifts = [32 * (width == 64 and s.kind == "integer" and s.value > 64) for s in sources]
        for count, lane in enumerate(self.lanes()):
            values = [
                self.read(source, lane, width) << shift for source, shift in zip(sources, shifts, strict=True)
            ]
            if count == 0:
                self._report("float", instruction, values)
            self.write(result, noise(*values) & 0x0FFF, lane)

    def _marker(self, instruction, number):
        """Tests use `s_sleep` to mark a place. Number 0 stands for code that leaves any mode behind."""
        self._report("marker", instruction, [number.value])
        if number.value == 0 and self.exec:
            self.mode = noise(self.seed, len(self.events)) & 0xFF

    # Control flow

    def _end(self, *_):
        self.ended = True

    def _branch(self, instruction, label):
        vcc = self.read(Operand("s", VCC, self.mask_words))
        conditions = {"branch": True, "scc0": not self.scc, "scc1": self.scc}
        conditions |= {"execz": not self.exec, "execnz": self.exec, "vccz": not vcc, "vccnz": vcc}
        if conditions[instruction.name.rpartition("_")[2]]:
            self.position = self.code.labels[label.value]

    def _jump(self, instruction, *operands):
        address = self.read(operands[-1])
        if address == _OUTSIDE:
            self._report("outside call", instruction)
            for lane in self.lanes():
                self.vectors[0][lane], self.vectors[1][lane] = lane, 0
        if instruction.name == "s_swappc_b64":
            self.write(operands[0], _CODE + self.position)
        if address != _OUTSIDE:
            self.position = address - _CODE
        elif instruction.name == "s_setpc_b64":  # a tail call
            self.position = self.read(Operand("s", 30, 2)) - _CODE

    def _save_exec(self, instruction, saved, source):
        old = self.exec
        new = OPERATIONS[instruction.name.split("_")[1]](self.read(source, width=32 * self.mask_words), old)
        self.write(saved, old)
        self.write(Operand("s", EXEC, self.mask_words), new)
        self.scc = bool(self.exec)

    # Scalar arithmetic

    def _scalar(self, instruction, result, *operands):
        name, sign, width = _TYPED.fullmatch(instruction.name).groups()
        width = int(width)
        if name in ("addk", "mulk"):
            name, operands = name[:-1], (result, Operand("integer", signed(operands[0].value, 16)))
        values = self._sources(instruction, operands, 0, sign, width)
        if name == "cselect":
            value = values[0] if self.scc else values[1]
        elif name in ("addc", "subb"):
            value = values[0] + (values[1] + self.scc) * (1 if name == "addc" else -1)
        else:
            value = OPERATIONS[name](*values)
        self.write(result, value)
        if name in ("add", "addc", "sub", "subb"):
            self.scc = value != (signed(value) if sign == "i" else value & WORD)
        elif name not in ("mov", "movk", "brev", "cselect", "mul", "mul_hi"):
            self.scc = bool(value & 2**width - 1)

    def _scalar_compare(self, instruction, *operands):
        _, form, relation, type = instruction.name.split("_")
        left, right = self._sources(instruction, operands, 0, type[0], int(type[1:]))
        self.scc = RELATIONS[relation](
            left, signed(right, 16) if form == "cmpk" and type[0] == "i" else right
        )

    def _test_bit(self, instruction, value, bit):
        self.scc = self.read(value) >> self.read(bit) & 1 == int(instruction.name[len("s_bitcmp")])

    def _set_bit(self, instruction, result, bit):
        cleared = self.read(result) & ~(1 << self.read(bit))
        self.write(result, cleared | int(instruction.name[len("s_bitset")]) << self.read(bit))

    # Vector arithmetic

    def _vector(self, instruction, result, *operands):
        name, sign, width = _TYPED.fullmatch(instruction.name).groups()
        offset, size = _SELECTIONS[instruction.modifiers.get("dst_sel", "DWORD")]
        for lane in self.lanes():
            values = self._sources(instruction, operands, lane, sign, int(width))
            if name == "mad" and width == "24":
                values[2] = self.read(operands[2], lane)
            value = OPERATIONS[name](*values)
            size = min(size, 16) if width == "16" else size
            self.write(result, (value & 2**size - 1) << offset if size < 32 else value, lane)

    def _with_carry(self, instruction, result, carry_out, *operands):
        name, carries = instruction.name, 0
        carry_in = self.read(operands[2]) if len(operands) == 3 else 0
        for lane in self.lanes():
            a, b = [self.read(operand, lane) for operand in operands[:2]][:: -1 if "rev" in name else 1]
            if name.startswith("v_mad"):
                a, b = (signed(a), signed(b)) if "i64" in name else (a, b)
                value = a * b + self.read(operands[2], lane, 64)
            else:
                value = a + (b + (carry_in >> lane & 1)) * (1 if "add" in name else -1)
            self.write(result, value, lane)
            carries |= (value >> 32 * result.words != 0) << lane
        self.write(carry_out, carries)

    def _vector_compare(self, instruction, *operands):
        _, form, relation, type = instruction.name.split("_")
        mask = 0
        for lane in self.lanes():
            left, right = self._sources(instruction, operands[-2:], lane, type[0], int(type[1:]))
            if type[0] == "f":
                self._report("float", instruction, (left, right))
            mask |= (noise(left, right) & 1 if type[0] == "f" else RELATIONS[relation](left, right)) << lane
        for result in [*operands[:-2], *[Operand("s", EXEC, self.mask_words)] * (form == "cmpx")]:
            self.write(result, mask)

    def _select(self, _, result, if_clear, if_set, mask):
        for lane in self.lanes():
            self.write(result, self.read(if_set if self.read(mask) >> lane & 1 else if_clear, lane), lane)

    def _read_lane(self, _, result, source, lane=None):
        self.write(result, self.read(source, self.read(lane) if lane else [*self.lanes(), 0][0]))

    def _write_lane(self, _, result, source, lane):
        self.write(result, self.read(source), self.read(lane))

    # Memory

    def _scalar_load(self, _, result, base, offset):
        """Kernel arguments are small numbers, so that one can be a loop's count."""
        address = self.read(base) + self.read(offset)
        if address >= _TABLE + _CODE:
            self.write(result, address - _TABLE)
        else:
            self.write(
                result, sum((noise(self.seed, address + 4 * n) & 7) << 32 * n for n in range(result.words))
            )

    def _global_load(self, _, result, *address):
        for lane in self.lanes():
            self.loads[lane] += 1
            words = [noise(self.seed, lane, self.loads[lane], n) & 0x0FFF for n in range(result.words)]
            self.write(result, sum(word << 32 * n for n, word in enumerate(words)), lane)

    def _global_store(self, instruction, _, value, base):
        for lane in self.lanes():
            self.stored[lane, int(instruction.modifiers.get("offset", 0))].append(self.read(value, lane))

    def _spill(self, instruction, register, index, _, base):
        for lane in self.lanes():
            # The stack pointer counts bytes for the whole wave.
            start = self.read(base) // (32 * self.mask_words) + int(instruction.modifiers.get("offset", 0))
            key = lane, start + self.read(index, lane)
            if "store" in instruction.name:
                self.scratch[key] = self.read(register, lane)
            else:
                self.write(register, self.scratch.get(key, 0), lane)

    _HANDLERS = (
        (_IGNORED.pattern, lambda *_: None),
        (r"s_setreg(?:_imm32)?_b32", _set_register),
        (r"s_round_mode|s_denorm_mode", _set_pair),
        (r"s_sleep", _marker),
        (r"s_endpgm|s_trap", _end),
        (r"s_branch|s_cbranch_\w+", _branch),
        (r"s_getpc_b64", lambda self, _, result: self.write(result, 0)),
        (r"s_setpc_b64|s_swappc_b64", _jump),
        (r"s_\w+_saveexec_b\d+", _save_exec),
        (r"s_cmpk?_\w+", _scalar_compare),
        (r"s_bitcmp[01]_b32", _test_bit),
        (r"s_bitset[01]_b32", _set_bit),
        (r"s_load_dword\w*", _scalar_load),
        (r"s_\w+", _scalar),
        (r"v_cmpx?_\w+", _vector_compare),
        (rf"(?:{_FLOAT.pattern}).*", _float),
        (r"v_cndmask_b32", _select),
        (r"v_read(?:first)?lane_b32", _read_lane),
        (r"v_writelane_b32", _write_lane),
        (r"v_\w+_co_\w+|v_mad_[iu]64_[iu]32", _with_carry),
        (r"v_\w+", _vector),
        (r"global_load_\w+", _global_load),
        (r"global_store_\w+", _global_store),
        (r"buffer_(?:load|store)_dword", _spill),
    )

    @classmethod
    @cache
    def _handler(cls, name):
        for pattern, handler in cls._HANDLERS:
            if re.fullmatch(pattern, name):
                return handler
        raise NotImplementedError(name)
