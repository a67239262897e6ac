"""A command's options as a YAML file gives them: a sweep's, or a Serve config's."""

import difflib
from collections.abc import Collection
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from simulee.errors import SimuleeError

Options = dict[str, Any]
Group = TypeVar("Group")

_adapter: Any = cache(TypeAdapter)


def options_named(group: type[Group], given: Options) -> Group:
    options = checked(group, given, "the options")
    return _adapter(group).validate_python({n: v for n, v in options.items() if v is not None})


def checked(group: Any, given: Any, where: str) -> Options:
    """In one spelling. An empty value is None, which stands for the default."""
    options = mapping(given, where, [field.name for field in fields(group)])
    for name, value in options.items():
        parts = value if isinstance(value, list) else [value]
        if name == "ratios" and all(isinstance(part, str | int | float) for part in parts):
            value = ",".join(map(str, parts))
        if value in ("", None):
            options[name] = None
            continue
        value = [value] if name == "column" and isinstance(value, str) else value
        try:
            valid = getattr(_adapter(group).validate_python({name: value}), name)
        except ValidationError as error:
            raise SimuleeError(f"in {where}, {name}: {error.errors()[0]['msg']}.") from None
        if name in ("pairs", "queue") and valid < 1:
            raise SimuleeError(f"in {where}, {name} must be at least 1.")
        options[name] = valid if isinstance(valid, int | float) else value
    return options


def mapping(given: Any, where: str, known: Collection[str] | None = None) -> Options:
    if not isinstance(given := given or {}, dict):
        raise SimuleeError(f"{where} must hold lines such as `name: value`.")
    for name in given:
        if known is not None and name not in known:
            close = difflib.get_close_matches(name, known, 1)
            remedy = f"Did you mean {close[0]}?" if close else f"Use: {', '.join(known)}."
            raise SimuleeError(f"in {where}, {name!r:.60} is not a key. {remedy}")
    return dict(given)
