"""Planner options that come from flags or query parameters, and are laid over a module's own."""

from collections.abc import Iterable
from typing import Any, cast

from pydantic import ValidationError

from schemas.errors import InputError
from schemas.mode import FIELDS
from schemas.module import Module, Options
from schemas.parsing import adapter

NAMES = frozenset(Options.__annotations__) - {"initial"} | {f"initial.{field}" for field in FIELDS}


def parse_options(settings: Iterable[tuple[str, str]]) -> Options:
    """Reads pairs such as `("time_limit", "5")` and `("initial.rounding_f32", "nearest")`."""
    texts: dict[str, Any] = {}
    for name, text in settings:
        group, _, key = name.rpartition(".")
        if name not in NAMES:
            kind, known = ("field", FIELDS) if group == "initial" else ("option", sorted(NAMES))
            raise InputError([name], f"unknown {kind}; the {kind}s are {', '.join(known)}")
        holder = texts.setdefault(group, {}) if group else texts
        if key in holder:
            raise InputError([name], "given more than once")
        holder[key] = text
    if not texts:
        return {}
    try:
        return cast(Options, adapter(Options).validate_strings(texts))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError([".".join(map(str, first["loc"]))], first["msg"]) from None


def with_options(module: Module, options: Options) -> Module:
    """`initial` merges field by field, so that pinning one field does not free another."""
    if not options:
        return module
    own = module.get("options") or {}
    merged = own | options
    if initial := options.get("initial"):
        merged["initial"] = (own.get("initial") or {}) | initial
    return {**module, "options": merged}
