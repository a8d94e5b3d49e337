"""This module translates tool definitions, and the choice among them, into those of OpenAI's chat API."""

from typing import Any

from specinference.bench.prompts.fields import Record, as_object

_SCHEMA_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
"""Function-calling test sets write Python's names for types, which a server cannot build a grammar from."""


def to_tools(definitions: list[Any]) -> list[Record | None]:
    """Returns each definition as a function, or None for one that is not, such as a provider's web search."""
    return [_tool(each) for each in definitions if not (isinstance(each, dict) and "cachePoint" in each)]


def _tool(definition: Any) -> Record | None:
    tool = as_object(definition)
    if isinstance(tool.get("function"), dict):
        return tool
    tool = as_object(tool.get("toolSpec", tool))
    if not isinstance(tool.get("name"), str) or tool.get("type") not in (None, "function", "custom"):
        return None
    function = {name: tool[name] for name in ("name", "description", "strict") if tool.get(name) is not None}
    schema = (
        tool.get("parameters") or tool.get("input_schema") or as_object(tool.get("inputSchema")).get("json")
    )
    if schema := as_object(schema):
        function["parameters"] = _json_schema(schema)
    return {"type": "function", "function": function}


def _json_schema(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if isinstance(kind := schema.get("type"), str):
        schema["type"] = _SCHEMA_TYPES.get(kind, kind)
    if isinstance(properties := schema.get("properties"), dict):
        schema["properties"] = {name: _json_schema(each) for name, each in properties.items()}
    if "items" in schema:
        schema["items"] = _json_schema(schema["items"])
    return schema


def to_tool_choice(choice: Any) -> Record:
    """Returns the request fields that a choice of tool stands for."""
    if not isinstance(choice, dict) or "function" in choice:
        return {"tool_choice": "required" if choice == "any" else choice}
    kind = choice.get("type") or next(iter(choice), None)  # Converse names the kind by the only key
    if name := choice.get("name") or as_object(choice.get("tool")).get("name"):
        fields: Record = {"tool_choice": {"type": "function", "function": {"name": name}}}
    else:
        fields = to_tool_choice(kind) if kind in ("auto", "any", "none") else {"tool_choice": choice}
    return fields | ({"parallel_tool_calls": False} if choice.get("disable_parallel_tool_use") else {})
