"""Follows `spec.metrics` in a mounted file, so that editing it restarts no model."""

import logging
from pathlib import Path

from pydantic import ValidationError

from specinference.api.metrics import Metrics
from specinference.text.encodings import EncodingError, decode_text

log = logging.getLogger(__name__)


class SettingsFile:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._settings = Metrics()
        self._complaint: str | None = None

    def read(self) -> Metrics:
        """Reads the settings. An absent file means the defaults, and a broken one the last good settings."""
        try:
            content = self._path.read_bytes() if self._path else b"{}"
            text = decode_text(content)
            # A newer operator may write fields that this sidecar, which it does not restart, has not met.
            self._settings = Metrics.model_validate_json(text, extra="ignore")
        except FileNotFoundError:
            self._settings = Metrics()
        except ValidationError as error:
            first = error.errors()[0]
            self._complain(f"{'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}")
        except (OSError, EncodingError) as error:
            self._complain(str(error))
        else:
            self._complaint = None
        return self._settings

    def _complain(self, cause: str) -> None:
        if cause != self._complaint:
            log.warning("keeping the last good settings until %s is corrected: %s", self._path, cause)
        self._complaint = cause
