"""The far sides that storage's tests use, and a claim named `models` in a temporary folder."""

import pytest

from specinference.api import references
from tests.unit.storage.conftest import bucket, hub, quick_retries, s3

__all__ = ["bucket", "hub", "quick_retries", "s3"]


@pytest.fixture
def claim(tmp_path, monkeypatch):
    monkeypatch.setattr(references, "CLAIMS_ROOT", tmp_path / "claims")
    (tmp_path / "claims" / "models").mkdir(parents=True)
    return tmp_path / "claims" / "models"
