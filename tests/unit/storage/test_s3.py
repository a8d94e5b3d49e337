"""Downloads from S3: moto for its API, and a scripted server for its faults."""

import base64
import os
import random
import re
import ssl
import threading
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import s3_backends
from werkzeug.serving import make_ssl_devcert

from specinference.api.errors import InputError
from specinference.api.references import S3Ref
from specinference.storage.download import download
from specinference.storage.files import open_file
from specinference.storage.s3 import S3Source

DATA = random.Random(0).randbytes(3_000_000)


def everything(_):
    return True


def test_a_listing_of_over_a_thousand_keys_is_read_whole(bucket):
    names = [f"{number:04}.json" for number in range(1100)]
    for name in names:  # past HTTP, which would take seconds
        s3_backends[DEFAULT_ACCOUNT_ID]["aws"].put_object(bucket.name, f"model/{name}", b"{}")
    assert [file.name for file in S3Source(S3Ref(bucket.name, "model")).files(everything)] == names


def test_only_the_top_of_the_prefix_is_downloaded(bucket, tmp_path):
    for key in ("model/", "model/a b+é.json", "model/onnx/b.json", "model/../c.json", "model-2/d.json"):
        bucket.put_object(Key=key, Body=key.encode())
    source = S3Source(S3Ref(bucket.name, "model"))
    download(source, source.files(everything), tmp_path / "out", print)
    found = {path.name: path.read_text() for path in tmp_path.rglob("[!.]*") if path.is_file()}
    assert found == {"a b+é.json": "model/a b+é.json"}


def test_a_range_of_an_object_is_read_alone(bucket):
    bucket.put_object(Key="file", Body=DATA)
    source = S3Source(S3Ref(bucket.name, ""))
    assert source.read(source.file("file"), 8, 100) == DATA[8:100]


def test_an_object_that_is_replaced_after_the_listing_is_refused(bucket):
    bucket.put_object(Key="file", Body=b"old")
    source = S3Source(S3Ref(bucket.name, ""))
    (listed,) = source.files(everything)
    bucket.put_object(Key="file", Body=b"new")
    with pytest.raises(InputError, match="was replaced"):
        source.read(listed)


class ScriptedS3(BaseHTTPRequestHandler):
    """Holds DATA under any key. Each GET takes the next step: a fault of the body, or a status and a code."""

    def do_HEAD(self):
        self.reply(self.server.head_status, len(DATA))

    def do_GET(self):
        step = self.server.script.pop(0) if self.server.script else None
        start = int(re.search(r"\d+", self.headers["Range"] or "0")[0])
        self.server.starts.append(start)
        self.server.regions.append(self.headers["Authorization"].split("/")[2])
        if isinstance(step, tuple):
            self.refuse(*step)
            return
        checksum = base64.b64encode(zlib.crc32(DATA).to_bytes(4)).decode()
        headers = {} if start else {"x-amz-checksum-crc32": checksum}
        self.reply(206 if start else 200, len(DATA) - start, headers)
        body = DATA[start:][::-1] if step == "altered" else DATA[start:]
        self.wfile.write(body[: 2**20] if step in ("cut", "bad record") else body)
        if step == "bad record":
            os.write(self.connection.fileno(), b"\x17\x03\x03\x00\x20" + bytes(32))

    def do_POST(self):
        """As STS."""
        self.rfile.read(int(self.headers["Content-Length"]))
        self.refuse(403, "AccessDenied", "<ErrorResponse>{}</ErrorResponse>")

    def refuse(self, status, code, envelope="{}"):
        body = envelope.format(f"<Error><Code>{code}</Code><Message>a secret</Message></Error>").encode()
        self.reply(status, len(body), {"x-amz-bucket-region": "us-east-2"})
        self.wfile.write(body)

    def reply(self, status, length, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": str(length), "ETag": '"1"', **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_ssl_devcert(str(tmp_path_factory.mktemp("tls") / "s3"), host="localhost")


@pytest.fixture
def scripted(monkeypatch, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    with HTTPServer(("127.0.0.1", 0), ScriptedS3) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.script, server.starts, server.regions, server.head_status = [], [], [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://localhost:{server.server_port}")
        monkeypatch.setenv("AWS_CA_BUNDLE", certificate[0])
        yield server
        server.shutdown()


def read():
    with open_file(S3Ref("bucket", "file")) as file:
        return file.stream.read()


def test_a_cut_is_resumed_and_a_busy_s3_is_asked_again(scripted):
    scripted.script += [(503, "SlowDown"), "cut", (429, ""), (400, "RequestTimeout"), "bad record"]
    assert read() == DATA
    assert scripted.starts == [0, 0, 2**20, 2**20, 2**20, 2**21]


def test_an_object_that_fails_its_checksum_is_not_kept_for_the_next_run(scripted, tmp_path):
    scripted.script += ["altered"] * 3
    source = S3Source(S3Ref("bucket", ""))
    with pytest.raises(InputError, match="does not match its checksum"):
        download(source, [source.file("file")], tmp_path, print)
    download(source, [source.file("file")], tmp_path, print)
    assert (tmp_path / "file").read_bytes() == DATA


def test_requests_start_in_aws_region_and_follow_the_bucket_to_its_own(scripted, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "us-west-2")
    scripted.script.append((301, "PermanentRedirect"))
    assert read() == DATA
    assert scripted.regions == ["us-west-2", "us-east-2"]


@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (403, "AccessDenied", "allow s3:GetObject"),
        (403, "InvalidObjectState", "restore it"),
        (403, "InvalidAccessKeyId", "renew them"),
        (400, "ExpiredToken", "renew them"),
        (400, "TokenRefreshRequired", "renew them"),
        (403, "RequestTimeTooSkewed", "set the clock"),
    ],
)
def test_a_refusal_names_its_remedy_and_is_not_repeated(scripted, status, code, remedy):
    scripted.script.append((status, code))
    with pytest.raises(InputError, match=remedy) as caught:
        read()
    assert "secret" not in str(caught.value)
    assert len(scripted.starts) == 1


def test_a_403_may_stand_for_a_missing_file(scripted):
    scripted.head_status = 403
    with pytest.raises(InputError, match="file that does not exist"):
        read()


def test_a_role_that_cannot_be_assumed_is_not_taken_for_a_missing_right(scripted, monkeypatch, tmp_path):
    (tmp_path / "token").write_text("a token")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/models")
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
    with pytest.raises(InputError, match=r"\(AccessDenied\): check the role's trust policy"):
        read()
