"""Typed values that travel as JSON. Like dataclasses, whose import alone would add a tenth to a command's time."""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, dataclass_transform, get_args, get_origin


@dataclass_transform(kw_only_default=True)
class Record:
    fields: ClassVar[dict[str, Any]] = {}  # each with its annotation; a class's own come before those it inherits

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = {name: kind for name, kind in cls.__annotations__.items() if getattr(kind, "__origin__", 0) != ClassVar}
        cls.fields = own | {name: kind for name, kind in cls.fields.items() if name not in own}

    def __init__(self, **values: object) -> None:
        vars(self).update(values)

    def replace(self, **changes: object) -> Self:
        return type(self)(**vars(self) | changes)

    def as_json(self) -> dict[str, Any]:
        """A field that is None by default is left out while it is None."""
        values = {name: getattr(self, name) for name in self.fields}
        return {
            name: _plain(value) for name, value in values.items() if value is not None or not self.is_optional(name)
        }

    @classmethod
    def is_optional(cls, name: str) -> bool:
        return hasattr(cls, name)

    @classmethod
    def from_json(cls, data: object) -> Self:
        """Raises ValueError if a field is missing or of another type. Other keys are ignored."""
        if not isinstance(data, dict) or not all(name in data or cls.is_optional(name) for name in cls.fields):
            raise ValueError(f"not a {cls.__name__}")
        return cls(**{name: _typed(kind, data[name]) for name, kind in cls.fields.items() if name in data})


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.as_json() if isinstance(value, Record) else value


def _typed(kind: Any, value: object) -> object:
    if kind is object or type(value) is kind or (kind is float and type(value) is int):
        return value
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _typed(inner[0], value)
    if origin in (Union, UnionType):
        for choice in (NoneType,) if value is None and NoneType in inner else inner:
            with suppress(ValueError):
                return _typed(choice, value)
    elif origin is Literal and value in inner:
        return value
    elif origin is dict and isinstance(value, dict):
        return {key: _typed(inner[1], item) for key, item in value.items()}
    elif origin is tuple and isinstance(value, list):
        return tuple(_typed(part, item) for part, item in zip(inner, value, strict=True))
    elif origin in (list, Sequence) and isinstance(value, list):
        return [_typed(inner[0], item) for item in value]
    elif not origin and issubclass(kind, Record):
        return kind.from_json(value)
    elif not origin and issubclass(kind, StrEnum) and isinstance(value, str):
        return kind(value)
    raise ValueError(f"not {kind}")
