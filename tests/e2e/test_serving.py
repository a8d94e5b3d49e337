"""No request through the front Service fails, whatever changes behind it."""

import contextlib
import json
import threading
from collections import Counter
from dataclasses import dataclass, field

import pytest
import urllib3

from tests.e2e import stand_in
from tests.harness import images
from tests.harness.tenant import condition

LONG_REPLY = 500
"""Ten seconds of streaming: longer than any fixed pause before a pod is stopped."""


@dataclass
class Traffic:
    port: int
    served: Counter = field(default_factory=Counter)
    failures: list = field(default_factory=list)
    stopped: threading.Event = field(default_factory=threading.Event)

    def send(self, tokens):
        body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": tokens}
        body |= {"stream": True, "stream_options": {"include_usage": True}}
        url = f"http://127.0.0.1:{self.port}/v1/chat/completions"
        while not self.stopped.wait(0.05):
            try:
                reply = urllib3.request(
                    "POST", url, json=body, headers={"Connection": "close"}, retries=False, timeout=60
                )
                *_, usage, done = reply.data.decode().split("data: ")
                if (json.loads(usage)["usage"]["completion_tokens"], done.strip()) != (tokens, "[DONE]"):
                    raise ValueError(f"a stream ended with {usage}{done}")
                self.served[tokens] += 1
            except (urllib3.exceptions.HTTPError, ValueError, KeyError) as error:
                self.failures.append(repr(error))


@contextlib.contextmanager
def steady_traffic(tenant):
    traffic = Traffic(tenant.cluster.forward(f"pair.{tenant.namespace}.svc", 8000))
    clients = [threading.Thread(target=traffic.send, args=[tokens]) for tokens in (5, 30, LONG_REPLY)]
    for client in clients:
        client.start()
    try:
        yield traffic
    finally:
        traffic.stopped.set()
        for client in clients:
            client.join()
    assert traffic.failures == []
    assert len(traffic.served) == len(clients)


@pytest.fixture(scope="module")
def tenant(module_tenant, tmp_path_factory):
    stand_in.add_models(module_tenant, tmp_path_factory.mktemp("models"))
    module_tenant.apply(stand_in.pair(settings={"reply_tokens": LONG_REPLY, "token_ms": 20}))
    module_tenant.ready(serving="baseline")
    probe = module_tenant.cluster.forward(f"pair.{module_tenant.namespace}.svc", 8000)

    def answers():  # the Service's rules follow its first endpoint by a moment
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"http://127.0.0.1:{probe}/health", retries=False, timeout=2)

    module_tenant.until("the front Service", answers)
    return module_tenant


def test_a_switch_of_variant_and_a_change_of_the_window(tenant):
    old = tenant.pod_uids("speculative")
    with steady_traffic(tenant) as traffic:
        tenant.edit(traffic={"variant": "Speculative"})
        tenant.ready(serving="speculative")
        before = traffic.served[LONG_REPLY]
        tenant.until("a long stream to begin there", lambda: traffic.served[LONG_REPLY] > before)

        tenant.edit(speculation={"numSpeculativeTokens": 6})
        tenant.pod("speculative", other_than=old)
        tenant.ready(serving="speculative")

    assert any("restarts with new settings" in event["message"] for event in tenant.events("TrafficSwitched"))


def test_a_bad_image_and_then_a_change_to_both(tenant):
    serving = tenant.front()
    old, kept = tenant.pod_uids(), tenant.pod_uids(serving)
    tenant.cluster.load_image(images.stand_in().named("localhost/stand-in-vllm:2"))
    with steady_traffic(tenant):
        tenant.edit(engine={"image": "localhost/stand-in-vllm:typo"})
        assert "cannot be pulled" in condition(tenant.wait(reason="ImagePullFailed"))["message"]
        assert tenant.pod_uids(serving) == kept

        tenant.edit(engine={"image": "localhost/stand-in-vllm:2"})
        tenant.ready(serving=serving)

    assert not tenant.pod_uids() & old


def test_an_upgrade_of_the_operator_restarts_no_model(tenant, helm_upgrade):
    pods = tenant.pod_uids()
    tenant.cluster.load_image(images.specinference().named("localhost/specinference:next"))
    with steady_traffic(tenant):
        helm_upgrade(image={"tag": "next"})
        tenant.edit(traffic={"variant": "Baseline"})
        tenant.ready(serving="baseline")

    assert tenant.pod_uids() == pods


def test_the_twin_takes_over_when_the_serving_pod_is_killed(tenant):
    serving = tenant.ready()["status"]["serving"]
    before = len(tenant.events("TrafficSwitched"))

    tenant.delete("Pod", tenant.pod(serving)["metadata"]["name"], grace_period=1)

    # The replacement is ready long before any resync, so only the pod's own event can cause this switch.
    away, back = tenant.until(
        "two switches", lambda: len(new := tenant.events("TrafficSwitched")[before:]) == 2 and new
    )
    assert f"the {serving} variant has no ready pod" in away["message"]
    assert f"points at the {serving} variant" in back["message"]
