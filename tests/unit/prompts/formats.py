"""Writes a list of texts in every format."""

import csv
import io
import json

SHAPES = {
    "sharegpt": lambda text: {
        "conversations": [{"from": "human", "value": text}, {"from": "gpt", "value": "A"}]
    },
    "openai-batch": lambda text: {"url": "/v1/chat/completions", "body": {"messages": [user(text)]}},
    "messages": lambda text: {"messages": [user(text), {"role": "assistant", "content": "A"}]},
    "spec-bench": lambda text: {"question_id": 1, "turns": [text, "And then?"], "reference": ["A"]},
    "alpaca": lambda text: {"instruction": text, "input": "", "output": "A"},
    "prompts": lambda text: {"prompt": text},
}


def user(text):
    return {"role": "user", "content": text}


def jsonl(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def table(texts, separator=",", header=("id", "prompt")):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows([header, *enumerate(texts)])
    return out.getvalue()


LAYOUTS = {
    "lines": lambda records: jsonl(*records),
    "array": json.dumps,
    "indented array": lambda records: json.dumps(records, indent=2, ensure_ascii=False),
    "indented objects": lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
    "wrapped": lambda records: json.dumps({"version": 1, "data": records, "meta": {"by": "x"}}, indent=1),
}
