"""Validates JSON against a wire model."""

from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from schemas.errors import InputError

T = TypeVar("T")


@cache
def adapter(model: Any) -> TypeAdapter[Any]:
    """Built on first use, so that a command pays only for the models that it reads."""
    return TypeAdapter(model)


def parse_json(model: type[T], data: bytes | str) -> T:
    try:
        return cast(T, adapter(cast(Any, model)).validate_json(data))
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False, include_context=False)[0]
        message = "unknown key" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(first["loc"], message) from None
