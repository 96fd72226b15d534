"""Reads a file's top level: its target, its functions and their aliases."""

from collections import Counter
from dataclasses import dataclass

from formats.ptx import syntax
from formats.ptx.body import Body, BodyScanner
from formats.ptx.needs import Needs, target_of
from formats.ptx.registers import declared
from formats.ptx.syntax import NAME, SPACE, compiled
from formats.ptx.text import Text

_VERSION = compiled(r"\.version\s++(\d{1,4})\.(\d{1,4})")
_TARGET = compiled(r"\.target\s++(\w++(?>(?:\s*+,\s*+\w++)*))")
_IGNORED = compiled(
    rf"{syntax.LINE_INFO}|{syntax.PRAGMA}|\.address_size\s++\d++|{_VERSION.pattern}"
    r"|\.section\s++[\w.$]++\s*+\{[^}]*+\}"
)
_PARAMETERS = r"(?:\([^(){};]*+\)\s*+)?"
_TUNING = r"\.(?:max|min|req|abi_|noreturn|explicitcluster|blocksareclusters)\w*+\s*+(?:\d[\w\s,]*+)?"
_FUNCTION = compiled(
    rf"(?P<linkage>{syntax.LINKAGE})\.(?P<kind>entry|func)\b\s*+(?:{syntax.ATTRIBUTE}\s*+)?"
    rf"(?P<results>{_PARAMETERS})(?P<name>{NAME})\s*+(?P<parameters>{_PARAMETERS})"
    rf"(?P<directives>(?>(?:{syntax.PRAGMA}\s*+|{_TUNING})*))"
    r"(?P<end>[{;]?)"
)
_VARIABLE = compiled(
    rf"{syntax.LINKAGE}(?:{syntax.ATTRIBUTE}\s*+)?{syntax.STATE_SPACE}{syntax.QUALIFIERS}"
    rf"{NAME}[^\s;=]*+(?>(?:(?:(?<=[,\[<])\s++|\s++(?=[,\[\]<>;=]))[^\s;=]*+)*)(?:=(?P<value>[^;]*+))?;"
)
_ALIAS = compiled(rf"\.alias\s++({NAME})\s*+,\s*+({NAME})\s*+;")
_DIRECTIVE = compiled(r"\s\.[a-z]")


@dataclass(slots=True)
class Routine:
    """A kernel or a function, with all of its declarations merged."""

    name: str
    start: int
    is_kernel: bool
    # The result and parameter lists, as written.
    signature: str = ""
    is_visible: bool = False
    never_returns: bool = False
    body: Body | None = None
    alias_of: "Routine | None" = None


class Outline:
    """The routines by name, in the order of their first mention."""

    def __init__(self, text: Text) -> None:
        self.routines: dict[str, Routine] = {}
        # The names in variables' initial values, where a function's name stands for its address.
        self.initial_values: Counter[str] = Counter()
        self.registers: set[str] = set()  # Early ISAs declare some outside any function.
        self._text = text
        position = self._read_head()
        while position < len(text.code):
            position = self._skip_space(self._top_level_statement(position))

    def _skip_space(self, position: int) -> int:
        space = SPACE.match(self._text.code, position)
        return space.end() if space else position

    def _read_head(self) -> int:
        text, start = self._text, self._skip_space(0)
        if start == len(text.code):
            text.fail(0, "this is not PTX: the file holds no statement")
        if not (version := _VERSION.match(text.code, start)):
            text.fail_to_read(start, "PTX, which starts with a .version directive")
        # The compilers of ISA 1.x and 2.x may leave out the target, and the semicolon after a prototype.
        self._is_early_isa = int(version[1]) < 3
        self._version = int(version[1]), int(version[2])
        start = self._skip_space(version.end())
        target = _TARGET.match(text.code, start)
        if not (target or self._is_early_isa):
            text.fail_to_read(start, "a .target directive")
        self.needs = Needs(target_of(self._version, syntax.split_operands(target[1]) if target else ()))
        return start

    def _top_level_statement(self, start: int) -> int:
        code = self._text.code
        if ignored := _IGNORED.match(code, start):
            return ignored.end()
        if target := _TARGET.match(code, start):
            if target_of(self._version, syntax.split_operands(target[1])) != self.needs.target:
                self._text.fail(start, "this .target changes how floating point works; keep one of them")
            return target.end()
        if alias := _ALIAS.match(code, start):
            self._alias(alias[1], alias[2], start)
            return alias.end()
        end, routine = self._declaration(start, inside_body=False)
        if routine is None:
            return end
        if routine.body or routine.alias_of:
            self._text.fail(start, f"{routine.name!r} is defined twice")
        routine.start, routine.body = start, self._body(routine.name, end - 1)
        return routine.body.end

    def _declaration(self, start: int, inside_body: bool) -> tuple[int, Routine | None]:
        """Reads a variable or a function's head. Returns its end, and the routine if a body follows."""
        text = self._text
        if variable := _VARIABLE.match(text.code, start):
            if value := variable["value"]:
                if _DIRECTIVE.search(value):
                    text.fail(start, "this declaration lacks its semicolon")
                self.initial_values.update(syntax.names_in(value))
            if not inside_body:
                self.registers.update(name for name, _ in declared(variable[0]))
            return variable.end(), None
        if not (head := _FUNCTION.match(text.code, start)):
            expected = "a statement and its semicolon" if inside_body else "a variable or a function"
            text.fail_to_read(start, expected)
        name, is_kernel = head["name"], head["kind"] == "entry"
        routine = self.routines.setdefault(name, Routine(name, start, is_kernel))
        if routine.is_kernel != is_kernel:
            text.fail(start, f"{name!r} is declared both as a kernel and as a function")
        routine.is_visible |= bool(head["linkage"])
        routine.never_returns |= ".noreturn" in head["directives"]
        if not head["end"] and (is_kernel or not self._is_early_isa or inside_body):
            text.fail(start, f"the head of {name!r} is followed by neither a body nor a semicolon")
        if head["end"] != "{":
            return head.end(), None
        routine.signature = head["results"] + head["parameters"]
        return head.end(), routine

    def _body(self, name: str, start: int) -> Body:
        text = self._text
        scanner, position = BodyScanner(text, self.needs, start), start + 1
        while (stop := scanner.scan(position)) is not None:
            if stop == len(text.code):
                last = len(text.code.rstrip())
                text.fail(last, f"the file ends inside {name!r}, which opens at line {text.line(start)}")
            position, inner = self._declaration(stop, inside_body=True)
            if inner:
                text.fail(stop, f"{inner.name!r} starts before {name!r} has its closing brace")
        return scanner.body

    def _alias(self, name: str, original: str, start: int) -> None:
        for wanted in (name, original):
            if wanted not in self.routines or self.routines[wanted].is_kernel:
                self._text.fail(start, f"there is no function {wanted!r}")
        alias = self.routines[name]
        if alias.body or alias.alias_of or name == original:
            self._text.fail(start, f"{name!r} is defined twice")
        alias.alias_of = self.routines[original]
