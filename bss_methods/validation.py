"""Typed settings, and messages that name the key at fault."""

import difflib
import re
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from bss_methods.errors import BSSError
from bss_methods.limits import MAX_BASES

TYPED = "typed by a person"  # as the context of a validation


def _as_typed(value: Any, info: ValidationInfo) -> Any:
    """Read a decimal comma in a file or a command, unless it could as well separate thousands."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if not isinstance(value, str) or info.context != TYPED:
        return value
    value = value.strip().replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", value):
        raise ValueError("is ambiguous; use a decimal point and no thousands separator")
    return value.replace(",", ".")


def _whole_as_typed(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value.strip()):
        raise ValueError("is ambiguous; write a whole number with no separator")
    return _as_typed(value, info)


def as_list(value: Any) -> Any:
    """One name may stand for a list of one."""
    return [value] if isinstance(value, str) else value


Integer = Annotated[int, BeforeValidator(_whole_as_typed)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_as_typed)]
Count = Annotated[Integer, Field(ge=1)]
Bases = Annotated[Count, Field(le=MAX_BASES)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, lt=1)]


def suggestion(name: object, known: Iterable[str]) -> str:
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from: {', '.join(known)}"


def check_known(what: str, name: object, known: Iterable[str]) -> None:
    if name not in (known := list(known)):
        raise BSSError(f"unknown {what} {name!r}; {suggestion(name, known)}")


class Checked(BaseModel):
    """Settings in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, coerce_numbers_to_str=True
    )


def _field_names(model: type[BaseModel]) -> set[str]:
    names, pending = set(model.model_fields), [f.annotation for f in model.model_fields.values()]
    while pending:
        kind = pending.pop()
        pending += getattr(kind, "__args__", ())
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            names |= _field_names(kind)
    return names


def validate[Model: Checked](
    model: type[Model], values: Any, where: str, is_typed: bool = True
) -> Model:
    try:
        return model.model_validate(values, context=TYPED if is_typed else None)
    except ValidationError as error:
        problems = []
        for fault in error.errors():
            key, cause = ".".join(map(str, fault["loc"])), fault["msg"]
            if fault["type"] == "extra_forbidden":
                known = model.model_fields if len(fault["loc"]) == 1 else _field_names(model)
                cause = f"unknown key; {suggestion(fault['loc'][-1], sorted(known))}"
            elif key and not isinstance(fault["input"], dict):
                cause += f", got {fault['input']!r}"
            problems.append(": ".join(filter(None, [key, cause.removeprefix("Value error, ")])))
        raise BSSError(f"{where}: " + "\n".join(problems)) from None
