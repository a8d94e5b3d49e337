"""A hub and a bucket of one's own, and retries that do not wait."""

import uuid

import boto3
import pytest
from moto.server import ThreadedMotoServer

from specinference.storage import retries
from tests.harness.local_hub import LocalHub


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.001)


@pytest.fixture
def hub(monkeypatch):
    with LocalHub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_TOKEN", "hf_of_a_stranger")  # so that nobody's own login is looked up
        yield hub


@pytest.fixture(scope="session")
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield boto3.resource("s3", endpoint_url="http://{}:{}".format(*server.get_host_and_port()))
    server.stop()


@pytest.fixture
def bucket(s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.meta.client.meta.endpoint_url)
    return s3.create_bucket(Bucket=f"test-{uuid.uuid4().hex}")
