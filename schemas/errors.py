"""The one error that bad input raises, whichever reader or interface found it."""

from collections.abc import Iterable


class InputError(Exception):
    """Says what is wrong (`msg`) and where (`loc`): a JSON path, or `("line", number)`."""

    def __init__(self, loc: Iterable[str | int], msg: str) -> None:
        self.loc = tuple(loc)
        self.msg = msg
        super().__init__(self.loc, msg)

    @classmethod
    def at_line(cls, line: int, msg: str) -> "InputError":
        return cls(("line", line), msg)

    def __str__(self) -> str:
        if len(self.loc) == 2 and self.loc[0] == "line":
            return f"line {self.loc[1]}: {self.msg}"
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.loc)
        return f"{path.removeprefix('.')}: {self.msg}" if path else self.msg
