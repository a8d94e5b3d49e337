"""Downloads from a hub that cuts, stalls, refuses and lies."""

import hashlib
import random
import subprocess
import sys
import tracemalloc

import huggingface_hub
import pytest
import requests

from specinference.api.errors import InputError
from specinference.api.references import HubRef
from specinference.storage import hub as hub_module
from specinference.storage import retries
from specinference.storage.download import download
from specinference.storage.hub import HubSource
from specinference.storage.source import StoredFile

WEIGHTS = random.Random(0).randbytes(3_000_000)
TOKEN = "hf_very_secret"


@pytest.fixture
def model(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(WEIGHTS)
    (folder / "config.json").write_text("{}")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def bring(out, revision=None):
    source, lines = HubSource(HubRef("org/model", revision)), []
    download(source, source.files(lambda _: True), out, lines.append)
    return lines


def weight_requests(hub):
    return [request for request in hub.requests if request.at_cdn and request.method == "GET"]


@pytest.mark.parametrize("lists_sizes", [True, False])
def test_files_arrive_with_progress(hub, model, out, lists_sizes):
    hub.lists_sizes = lists_sizes
    hub.publish("org/model", model)
    lines = bring(out)
    assert (out / "model.safetensors").read_bytes() == WEIGHTS
    assert (out / "config.json").read_text() == "{}"
    assert lines[-1].startswith("org/model: 2.9 MiB of 2.9 MiB")


def test_a_cut_connection_resumes_for_as_long_as_it_gets_further(hub, model, out):
    hub.publish("org/model", model)
    hub.fail("model.safetensors", cut_after=200_000, times=10)
    bring(out)
    assert (out / "model.safetensors").read_bytes() == WEIGHTS
    assert len(weight_requests(hub)) == 11
    assert sum(request.bytes_sent for request in weight_requests(hub)) == len(WEIGHTS)


def test_a_server_that_ignores_the_range_still_gives_the_right_bytes(hub, model, out):
    hub.publish("org/model", model)
    hub.fail("model.safetensors", cut_after=1_234_567)
    hub.fail("model.safetensors", ignore_range=True)
    bring(out)
    assert (out / "model.safetensors").read_bytes() == WEIGHTS
    assert len(weight_requests(hub)) == 2


@pytest.mark.parametrize("status", [429, 500, 502, 503])
@pytest.mark.parametrize("path", ["/api/", "model.safetensors"])
def test_a_busy_hub_is_asked_again(hub, model, out, status, path):
    hub.publish("org/model", model)
    hub.fail(path, status=status, times=retries.ATTEMPTS - 1)
    bring(out)
    assert (out / "model.safetensors").read_bytes() == WEIGHTS


def test_a_hub_that_stays_down_is_a_curable_failure(hub, model, out):
    hub.publish("org/model", model)
    hub.fail("model.safetensors", status=503, times=retries.ATTEMPTS)
    with pytest.raises(InputError, match="keeps answering 503") as caught:
        bring(out)
    assert (caught.value.reason, caught.value.curable) == ("StorageUnreachable", True)


@pytest.mark.parametrize("headers", [{"Retry-After": "17"}, {"RateLimit": '"api";r=0;t=17'}])
def test_the_wait_that_a_rate_limit_asks_for_is_kept(hub, model, monkeypatch, headers):
    waits = []
    monkeypatch.setattr(retries.time, "sleep", waits.append)
    hub.publish("org/model", model)
    hub.fail("/api/", status=429, headers=headers)
    HubSource(HubRef("org/model"))
    assert waits == [17]


def test_the_attempts_outlast_a_rate_limit_of_five_minutes_and_then_suggest_a_token(hub, monkeypatch):
    waits = []
    monkeypatch.setattr(retries.time, "sleep", waits.append)
    hub.fail("/api/", status=429, headers={"RateLimit": '"api";r=0;t=300'}, times=retries.ATTEMPTS)
    with pytest.raises(InputError, match=r"429.*a token in hub\.tokenSecretRef"):
        HubSource(HubRef("org/model"))
    assert sum(waits) >= 300


def test_a_file_that_the_cdn_will_not_send_whole_comes_in_parts(hub, model, out, monkeypatch):
    assert hub_module._LONGEST_RANGE < huggingface_hub.constants.MAX_HTTP_DOWNLOAD_SIZE == hub.largest_reply
    hub.largest_reply = 400_000
    monkeypatch.setattr(hub_module, "_LONGEST_RANGE", hub.largest_reply)
    hub.publish("org/model", model)
    bring(out)
    assert (out / "model.safetensors").read_bytes() == WEIGHTS
    assert sum(request.bytes_sent for request in weight_requests(hub)) == len(WEIGHTS)


@pytest.mark.parametrize("most_siblings", [0, 1001])
def test_a_list_of_files_that_may_be_cut_short_is_read_in_pages(hub, model, most_siblings):
    hub.publish("org/model", model)
    expected = HubSource(HubRef("org/model")).files(lambda _: True)
    notes = [f"a-{number:04}.md" for number in range(1500)]
    hub.publish("org/model", model, aliases=dict.fromkeys([*notes, "onnx/config.json"], "config.json"))
    hub.most_siblings = most_siblings
    files = HubSource(HubRef("org/model")).files(lambda _: True)
    assert [file.name for file in files[:1500]] == notes
    assert files[1500:] == expected
    assert not any(request.at_cdn for request in hub.requests)


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_both_clients_take_their_cas_from_the_same_file_or_folder(
    hub, model, monkeypatch, tmp_path, variable
):
    def trusting(path):
        monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
        monkeypatch.setenv(variable, str(path))
        huggingface_hub.close_session()
        return HubSource(HubRef("org/model"))

    commit = hub.publish("org/model", model)
    with pytest.raises(InputError, match="REQUESTS_CA_BUNDLE"):
        trusting(model / "config.json")
    assert trusting(tmp_path).commit == commit
    huggingface_hub.close_session()


def test_a_revision_may_hold_slashes(hub, model):
    commit = hub.publish("org/model", model, branch="refs/pr/9")
    hub.publish("org/model", model)
    assert HubSource(HubRef("org/model", "refs/pr/9")).commit == commit


def test_a_renamed_model_is_followed_with_its_token(hub, model, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    commit = hub.publish("org/new", model, token=TOKEN)
    hub.fail("/org/old/", status=307, headers={"Location": "/api/models/org/new/revision/main"})
    assert HubSource(HubRef("org/old")).commit == commit


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_by_the_cdn_is_tried_again_and_not_blamed_on_the_token(hub, model, out, status):
    hub.publish("org/model", model)
    hub.fail(hashlib.sha256(WEIGHTS).hexdigest(), status=status, times=retries.ATTEMPTS + 1)
    with pytest.raises(InputError, match=f":{hub.cdn_port} keeps answering {status}.*the proxy"):
        bring(out)
    bring(out)
    assert (out / "model.safetensors").read_bytes() == WEIGHTS


@pytest.mark.parametrize(
    ("status", "headers", "words"),
    [
        (401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "not accept the token"),
        (402, {"X-Error-Code": "EgressLimitReached"}, "allowance"),
        (403, {"X-Error-Message": "Access to this resource is disabled."}, "has been disabled"),
        (403, {}, "rights of the token"),
    ],
)
def test_the_hubs_own_refusals_are_told_apart(hub, status, headers, words):
    hub.fail(status=status, headers=headers)
    with pytest.raises(InputError, match=words) as caught:
        HubSource(HubRef("org/model"))
    assert caught.value.reason == "AccessDenied"


def interrupt(hub, out):
    hub.fail("model.safetensors", cut_after=1_000_000)
    hub.fail("model.safetensors", cut_after=0, times=retries.ATTEMPTS - 1)
    with pytest.raises(InputError, match="ends at byte 1,000,000"):
        bring(out)
    assert not (out / "model.safetensors").exists()
    hub.requests.clear()


def test_a_second_run_goes_on_where_the_first_stopped_and_a_third_has_nothing_to_do(hub, model, out):
    hub.publish("org/model", model)
    interrupt(hub, out)
    bring(out)
    assert bring(out) == []
    assert (out / "model.safetensors").read_bytes() == WEIGHTS
    assert [request.range for request in weight_requests(hub)] == ["bytes=1000000-2999999"]


def test_halves_of_two_versions_are_never_joined(hub, model, out, tmp_path):
    hub.publish("org/model", model)
    interrupt(hub, out)
    (tmp_path / "newer").mkdir()
    (tmp_path / "newer" / "model.safetensors").write_bytes(WEIGHTS[::-1])
    (out / "notes.txt").write_text("not ours")
    hub.publish("org/model", tmp_path / "newer")
    bring(out)
    assert (out / "model.safetensors").read_bytes() == WEIGHTS[::-1]
    assert [request.range for request in weight_requests(hub)] == [None]
    assert {path.name for path in out.glob("[!.]*")} == {"model.safetensors", "notes.txt"}


@pytest.mark.parametrize(
    ("name", "lists_sizes"),
    [("model.safetensors", True), ("model.safetensors", False), ("config.json", True)],
)
def test_a_flipped_bit_is_fetched_again_and_then_refused(hub, model, out, tmp_path, name, lists_sizes):
    hub.lists_sizes = lists_sizes
    hub.publish("org/model", model)
    hub.fail(name, corrupt=True, times=3)
    with pytest.raises(InputError, match=f"{name} of org/model does not match its checksum"):
        bring(out)
    assert not (out / name).exists()
    bring(out)
    assert (out / name).read_bytes() == (model / name).read_bytes()


def test_the_token_goes_to_the_hub_and_does_not_follow_a_redirect(hub, model, out, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", f"{TOKEN}\n")  # as `echo` leaves it in a Secret
    hub.publish("org/model", model, token=TOKEN)
    bring(out)
    assert {(request.at_cdn, request.had_token) for request in hub.requests} == {(False, True), (True, False)}


@pytest.mark.parametrize(
    ("published", "revision", "reason", "words"),
    [
        (None, None, "NotFound", "correct the name"),
        ({"token": "another"}, None, "NotFound", "or is private.*hub.tokenSecretRef"),
        ({"token": "another", "gated": True}, None, "AccessDenied", "gated: accept its terms"),
        ({}, "refs/pr/9", "NotFound", "no revision refs/pr/9"),
    ],
)
def test_a_refusal_names_its_remedy_and_no_token(
    hub, model, out, monkeypatch, published, revision, reason, words
):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    if published is not None:
        hub.publish("org/model", model, **published)
    with pytest.raises(InputError, match=words) as caught:
        bring(out, revision)
    assert (caught.value.reason, caught.value.curable) == (reason, True)
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("HF_TOKEN", f"Bearer {TOKEN}", "put the token alone"),
        ("HF_ENDPOINT", f"http://user:{TOKEN}@127.0.0.1:1", "cannot reach 127.0.0.1:1"),
        ("HF_ENDPOINT", f"{TOKEN}@127.0.0.1:1", "is not a URL"),
    ],
)
def test_a_bad_setting_is_not_quoted(hub, out, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=words) as caught:
        bring(out)
    assert TOKEN not in str(caught.value)


def test_a_listed_name_cannot_leave_the_folder(hub, model, out, tmp_path):
    names = ["../outside.json", "a/../../outside.json", str(tmp_path / "outside.json")]
    hub.publish("org/model", model, aliases=dict.fromkeys(names, "config.json"))
    bring(out)
    for name in names:
        with pytest.raises(InputError, match="would leave its folder"):
            download(HubSource(HubRef("org/model")), [StoredFile(name, 2, "1")], out, print)
    assert not list(tmp_path.rglob("outside*"))


def test_a_download_that_cannot_fit_is_refused_before_it_starts(hub, model, out):
    hub.publish("org/model", model)
    with pytest.raises(InputError, match=r"needs 1,048,576\.0 GiB.*larger disk"):
        download(HubSource(HubRef("org/model")), [StoredFile("model.safetensors", 2**50, "1")], out, print)
    assert not weight_requests(hub)


def test_a_file_is_never_held_in_memory(hub, model, out):
    with (model / "model.safetensors").open("wb") as file:
        file.truncate(64 * 2**20)
    hub.publish("org/model", model)
    tracemalloc.start()
    try:
        bring(out)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (out / "model.safetensors").stat().st_size == 64 * 2**20
    assert peak < 16 * 2**20


def test_without_a_token_a_gated_model_asks_for_one(hub, model, out, monkeypatch, tmp_path):
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setattr(huggingface_hub.constants, "HF_TOKEN_PATH", str(tmp_path))  # which cannot be read
    hub.publish("org/model", model, token=TOKEN, gated=True)
    with pytest.raises(InputError, match=r"put your token in hub\.tokenSecretRef"):
        bring(out)


def test_the_official_client_takes_the_local_hub_for_a_real_one(model, out):
    command = [sys.executable, "-m", "tests.harness.local_hub", f"org/model={model}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            moved = requests.post(f"{url}/control/publish", json={"repo": "org/model", "folder": str(model)})
            client = huggingface_hub.HfApi(url, token=False)
            info = client.model_info("org/model", files_metadata=True)
            tree = list(client.list_repo_tree("org/model"))
            client.hf_hub_download("org/model", "model.safetensors", local_dir=out, cache_dir=out / "cache")
        finally:
            process.terminate()
    assert (info.sha, info.siblings[1].lfs.size) == (moved.json(), len(WEIGHTS))
    assert tree[1].lfs == info.siblings[1].lfs
    assert (out / "model.safetensors").read_bytes() == WEIGHTS
