"""Writes one request in the shape of every API, and wraps a request as every gateway logs it."""

import base64
import json

from tests.unit.prompts.formats import user

RULES, QUESTION = "Tu réponds pour un café.", "Is table 4 free?"
SCHEMA = {"type": "object", "properties": {"table": {"type": "integer"}}}
FUNCTION = {"name": "look_up", "description": "Finds a table.", "parameters": SCHEMA}
CALL = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": '{"table": 4}'}}
MESSAGES = [
    {"role": "system", "content": RULES},
    user(QUESTION),
    {"role": "assistant", "content": "One moment.", "tool_calls": [CALL]},
    {"role": "tool", "content": "free", "tool_call_id": "c1"},
]
FIELDS = {
    "stop": ["END"],
    "tool_choice": "required",
    "tools": [{"type": "function", "function": FUNCTION}],
    "top_p": 0.8,
}
SENT = (MESSAGES, 70, FIELDS)
"""What each of the requests below stands for."""

APIS = {
    "chat": {"model": "m", "messages": MESSAGES, "max_tokens": 70, **FIELDS},
    "responses": {
        "model": "m",
        "instructions": RULES,
        "input": [
            user(QUESTION),
            {"type": "reasoning", "summary": []},
            {"type": "message", "role": "assistant", "content": "One moment."},
            {"type": "function_call", "call_id": "c1", **CALL["function"]},
            {"type": "function_call_output", "call_id": "c1", "output": "free"},
        ],
        "max_output_tokens": 70,
        **FIELDS,
        "tools": [{"type": "function", **FUNCTION}],
    },
    "anthropic": {
        "anthropic_version": "bedrock-2023-05-31",
        "system": RULES,
        "messages": [
            user(QUESTION),
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Hm", "signature": "s"},
                    {"type": "text", "text": "One moment."},
                    {"type": "tool_use", "id": "c1", "name": "look_up", "input": {"table": 4}},
                ],
            },
            user(
                [{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "free"}]}]
            ),
        ],
        "max_tokens": 70,
        "top_p": 0.8,
        "stop_sequences": ["END"],
        "tools": [{"name": "look_up", "description": "Finds a table.", "input_schema": SCHEMA}],
        "tool_choice": {"type": "any"},
    },
    "converse": {
        "system": [{"text": RULES}, {"cachePoint": {"type": "default"}}],
        "messages": [
            user([{"text": QUESTION}]),
            {
                "role": "assistant",
                "content": [
                    {"text": "One moment."},
                    {"toolUse": {"toolUseId": "c1", "name": "look_up", "input": {"table": 4}}},
                ],
            },
            user([{"toolResult": {"toolUseId": "c1", "content": [{"text": "free"}]}}]),
        ],
        "inferenceConfig": {"maxTokens": 70, "topP": 0.8, "stopSequences": ["END"]},
        "toolConfig": {
            "tools": [
                {
                    "toolSpec": {
                        "name": "look_up",
                        "description": "Finds a table.",
                        "inputSchema": {"json": SCHEMA},
                    }
                }
            ],
            "toolChoice": {"any": {}},
        },
    },
}


def text(value):
    return json.dumps(value, ensure_ascii=False)


def langfuse(request, **more):
    return {"traceId": "t", "type": "GENERATION", "input": request, "modelParameters": {}, **more}


def litellm(request, **more):
    return {"call_type": "acompletion", "spend": 0.1, "messages": {}, "proxy_server_request": request, **more}


def bedrock(request, **more):
    return {"schemaType": "ModelInvocationLog", "modelId": "m", "input": {"inputBodyJson": request}, **more}


def sagemaker(data, encoding):
    return {"captureData": {"endpointInput": {"data": data, "encoding": encoding}}, "eventVersion": "0"}


def standard_payload(request):
    key = "messages" if "messages" in request else "input"
    parameters = {name: value for name, value in request.items() if name != key}
    return {"call_type": "completion", "messages": request[key], "model_parameters": parameters}


ENVELOPES = {
    "langfuse": langfuse,
    "langfuse, from blob storage": lambda request: {
        "trace_id": "t",
        "type": "GENERATION",
        "input": text(request),
    },
    "litellm": litellm,
    "litellm, from its database": lambda request: litellm(text(request), messages="{}"),
    "litellm, standard payload": standard_payload,
    "bedrock": bedrock,
    "sagemaker": lambda request: sagemaker(text(request), "JSON"),
    "sagemaker, base64": lambda request: sagemaker(
        base64.b64encode(text(request).encode()).decode(), "BASE64"
    ),
    "aiperf": lambda request: {"session_id": "s", "payloads": [request]},
}


def otlp_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": k, "value": otlp_value(v)} for k, v in value.items()]}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(otlp_value, value))}}
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"doubleValue" if isinstance(value, float) else "stringValue": value}


def span(attributes, **more):
    return {"spanId": "01", "attributes": otlp_value(attributes)["kvlistValue"]["values"], **more}


def traces(*spans):
    return {
        "resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {"name": "x"}, "spans": list(spans)}]}]
    }
