"""The four fields of the MODE register."""

from typing import Annotated, Literal, TypeVar

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

# The wire models are TypedDicts because pydantic reads them several times faster than model classes.
# Unknown keys are errors: a misspelt requirement that is dropped becomes a miscompile.
wire = with_config(ConfigDict(extra="forbid", strict=True, allow_inf_nan=False))

T = TypeVar("T")
# Only the first error is shown, and collecting one for each of a million items takes gigabytes.
Items = Annotated[list[T], Field(fail_fast=True)]

Denormal = Literal["flush", "preserve"]
Rounding = Literal["nearest", "up", "down", "zero"]
FieldName = Literal["denormal_f32", "denormal_f16f64", "rounding_f32", "rounding_f16f64"]

FIELDS: tuple[FieldName, ...] = ("denormal_f32", "denormal_f16f64", "rounding_f32", "rounding_f16f64")


@wire
class Mode(TypedDict, total=False):
    """Values for some of the four fields. An absent field is "don't care"."""

    denormal_f32: Denormal | None
    denormal_f16f64: Denormal | None
    rounding_f32: Rounding | None
    rounding_f16f64: Rounding | None
