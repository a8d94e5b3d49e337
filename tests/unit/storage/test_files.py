"""Single files in folders, on volumes and in S3."""

import pytest

from specinference.api import references
from specinference.api.errors import InputError
from specinference.api.references import ClaimRef, ConfigMapRef, S3Ref
from specinference.storage.files import open_file, upload_file

LINES = [b"%d %s\n" % (number, b"x" * 1000) for number in range(3000)]


@pytest.fixture
def original(tmp_path):
    path = tmp_path / "original"
    path.write_bytes(b"".join(LINES))
    return path


@pytest.mark.parametrize("kind", ["path", "claim", "configmap", "s3"])
def test_what_was_uploaded_reads_back_line_by_line(kind, original, bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(references, "CLAIMS_ROOT", tmp_path / "claims")
    monkeypatch.setattr(references, "CONFIG_MAPS_ROOT", tmp_path / "maps")
    location = {
        "path": tmp_path / "new" / "folder" / "file",
        "claim": ClaimRef("data", "runs/1/file"),
        "configmap": ConfigMapRef("prompts", "file"),
        "s3": S3Ref(bucket.name, "runs/1/file"),
    }[kind]
    upload_file(original, location)
    with open_file(location) as file:
        assert file.size == original.stat().st_size
        assert list(file.stream) == LINES


def test_a_missing_file_is_named_as_the_user_spelled_it(bucket):
    for location in (ClaimRef("data", "none.jsonl"), S3Ref(bucket.name, "none.jsonl")):
        with pytest.raises(InputError, match=str(location)) as caught, open_file(location):
            pass
        assert (caught.value.reason, caught.value.curable) == ("NotFound", True)


def test_a_bucket_is_not_a_file(bucket):
    with pytest.raises(InputError, match="name a file") as caught, open_file(S3Ref(bucket.name, "")):
        pass
    assert not caught.value.curable


def test_an_upload_to_a_missing_bucket_names_it(original, bucket):
    with pytest.raises(InputError, match="the bucket nowhere does not exist"):
        upload_file(original, S3Ref("nowhere", "file"))


def test_an_unreachable_s3_is_curable(original):
    with pytest.raises(InputError, match="cannot reach S3") as caught:
        upload_file(original, S3Ref("bucket", "file"))
    assert (caught.value.reason, caught.value.curable) == ("StorageUnreachable", True)


def test_a_missing_config_map_comes_with_the_command_that_makes_it():
    command = "kubectl create configmap prompts --from-file=chat.csv"
    with pytest.raises(InputError, match=command), open_file(ConfigMapRef("prompts", "chat.csv")):
        pass
