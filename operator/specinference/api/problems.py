"""Turns a validation error into sentences that name the field and what to do with it."""

import difflib
import typing
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from specinference.api.errors import FieldError
from specinference.text.display import printable as printable

FieldPath = tuple[str | int, ...]

_UNION_BRANCHES = ("constrained-int", "constrained-str")
_PLAIN_WORDS = {
    "missing": "is required",
    "model_type": "must be a mapping of fields: check its indentation",
    "string_type": "must be text: put it in quotes",
}


@dataclass(frozen=True)
class Problem:
    path: FieldPath
    message: str

    def __str__(self) -> str:
        field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return printable(f"{field.lstrip('.')}: {self.message}")


def problems(model: type[BaseModel], error: ValidationError) -> list[Problem]:
    """Lists the problems, unknown fields first: a misspelt one is also why the right one is missing."""
    details = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    return list(dict.fromkeys(_problem(model, detail) for detail in details))


def _problem(model: type[BaseModel], detail: ErrorDetails) -> Problem:
    path, cause = detail["loc"], detail.get("ctx", {}).get("error")
    if isinstance(cause, ValueError):
        return Problem(path + (cause.path if isinstance(cause, FieldError) else ()), str(cause))
    if detail["type"] == "extra_forbidden":
        return Problem(path, f"unknown field; {_suggestion(str(path[-1]), _fields_at(model, path[:-1]))}")
    if path and path[-1] in _UNION_BRANCHES:
        return Problem(path[:-1], 'must be a whole number, or a quantity in quotes such as "0.5" or "8Gi"')
    message = detail["msg"].replace("Input should", "must").replace("String should", "must")
    return Problem(path, _PLAIN_WORDS.get(detail["type"], message))


def _suggestion(name: str, known: dict[str, Any]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"did you mean {close[0]}?" if close else f"the fields here are {', '.join(known)}"


def _fields_at(model: type[BaseModel], path: FieldPath) -> dict[str, Any]:
    fields = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    names = tuple(step for step in path if isinstance(step, str))
    return _fields_at(_models_in(fields[names[0]])[0], names[1:]) if names else fields


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in typing.get_args(annotation) for model in _models_in(argument)]
