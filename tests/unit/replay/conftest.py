"""Tiny models with random weights, and a server that really generates with one of them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.harness import tiny_models

CONTEXT = 64


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    root = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(tiny_models.write_model(root / "target"))
    config.initializer_range, config.eos_token_id = 0.2, None
    model = transformers.LlamaForCausalLM(config).eval()
    model.save_pretrained(root / "target")
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.012 * torch.randn_like(weight)
    model.save_pretrained(tiny_models.write_model(root / "blurred"))
    tiny_models.write_model(root / "foreign", tokens=tiny_models.TOKENS[::-1])
    tiny_models.write_model(root / "unknown", model_type="not-in-transformers")

    def greedy(name):
        loaded = transformers.AutoModelForCausalLM.from_pretrained(root / name)

        def generate(context, count):
            with torch.inference_mode():
                for _ in range(count):
                    context = [*context, int(loaded(torch.tensor([context])).logits[0, -1].argmax())]
            return context[-count:]

        return generate

    return SimpleNamespace(root=root, target=greedy("target"), blurred=greedy("blurred"))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"data": [{"id": "m", "max_model_len": CONTEXT}]})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_chat = "messages" in body
        said = (body["messages"][0]["content"] if is_chat else body["prompt"]).split()
        if self.path == "/tokenize":
            return self.answer(200, {"count": len(said) + 3})
        if body.get("stream"):
            chunk = {"choices": [{"delta": {"content": "w1"}, "finish_reason": "length"}]}
            return self.answer(200, f"data: {json.dumps(chunk)}\n\n", "text/event-stream")
        server.requests.append(body)
        words = ["<s>", *said, "</s>", "<s>"] if is_chat else said
        prompt = [tiny_models.TOKENS.index(word) if word in tiny_models.TOKENS else 0 for word in words]
        reply = server.generate(prompt, body["max_tokens"])
        server.transcripts.append((prompt, reply))
        text = " ".join(tiny_models.TOKENS[token] for token in reply)
        choice = {"message": {"content": text}} if is_chat else {"text": text}
        ids = [token + server.id_shift for token in reply]
        if server.ids == "token_ids" and body.get("return_token_ids"):
            choice["token_ids"] = ids
        if server.ids == "logprobs" and body.get("logprobs") and body.get("return_tokens_as_token_ids"):
            choice["logprobs"] = {"content": [{"token": f"token_id:{token}"} for token in ids]}
        return self.answer(200, {"choices": [choice]})

    def answer(self, status, body, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def baseline(models):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.generate, server.requests, server.transcripts = models.target, [], []
        server.ids, server.id_shift = "token_ids", 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
