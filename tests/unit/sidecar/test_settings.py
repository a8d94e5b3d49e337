import pytest

from specinference.sidecar.settings import SettingsFile

GOOD = '{"cloudWatch": {"namespace": "Models"}}'


@pytest.mark.parametrize(
    "content",
    [
        GOOD.encode(),
        GOOD.replace(" ", "\r\n").encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        b'{"cloudWatch": {"namespace": "Models", "fromANewerRelease": 1}}',
    ],
)
def test_a_file_is_read_however_it_was_saved(tmp_path, content):
    (tmp_path / "metrics.json").write_bytes(content)
    assert SettingsFile(tmp_path / "metrics.json").read().cloud_watch.namespace == "Models"


@pytest.mark.parametrize("broken", [b"", b"{", b"[]", b"\xff", b'{"cloudWatch": {"interval": "0s"}}'])
def test_a_broken_file_is_reported_once_and_changes_nothing(tmp_path, caplog, broken):
    path = tmp_path / "metrics.json"
    path.write_text(GOOD)
    settings = SettingsFile(path)
    good = settings.read()
    path.write_bytes(broken)
    assert settings.read() == settings.read() == good
    assert caplog.text.count(f"until {path} is corrected") == 1


def test_removing_the_file_switches_cloudwatch_off(tmp_path):
    path = tmp_path / "metrics.json"
    path.write_text(GOOD)
    settings = SettingsFile(path)
    assert settings.read().cloud_watch
    path.unlink()
    assert settings.read().cloud_watch is None
