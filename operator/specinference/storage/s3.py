"""Objects in S3. Credentials, region and endpoint come from the environment, as for the AWS CLI."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import boto3
import urllib3
from botocore import exceptions
from botocore.config import Config

from specinference.api.errors import InputError
from specinference.api.job_reasons import JobReason
from specinference.api.references import S3Ref
from specinference.storage.retries import TransientError, retrying
from specinference.storage.source import CHUNK_BYTES, Chunks, Store, StoredFile

# Retries are ours, so that a failed request and a cut body share one budget.
_CONFIG = Config(
    retries={"total_max_attempts": 1}, connect_timeout=10, read_timeout=30, max_pool_connections=32
)
_TRANSIENT = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    urllib3.exceptions.SSLError,  # which botocore lets through from the middle of a body
)
_TRANSIENT_CODES = ("RequestTimeout", "Throttling", "IDPCommunicationError")  # these come with a 400
_CREDENTIAL_CODES = (
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidToken",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
)
_IDENTITY = "in a pod, through pod.serviceAccountName with Pod Identity or IRSA"
_creating_client = threading.Lock()


class S3Source(Store):
    """The objects under a prefix."""

    def __init__(self, reference: S3Ref) -> None:
        self._reference = reference
        self._prefix = f"{reference.key}/" if reference.key else ""
        with _explained(reference, "s3:GetObject"), _creating_client:
            # boto3 itself reads only AWS_DEFAULT_REGION.
            session = boto3.session.Session(region_name=os.environ.get("AWS_REGION") or None)
            self._client = session.client("s3", config=_CONFIG)

    def __str__(self) -> str:
        return str(self._reference)

    def files(self, wanted: Callable[[str], bool]) -> list[StoredFile]:
        return [file for file in retrying(lambda: self._list(Delimiter="/")) if wanted(file.name)]

    def tree(self) -> list[StoredFile]:
        return retrying(self._list)

    def file(self, name: str) -> StoredFile:
        """Describes one object. This needs no right to list the bucket."""

        def head() -> StoredFile:
            with _explained(self._object(name), "s3:GetObject"):
                found = self._client.head_object(**self._address(name))
            return StoredFile(name, found["ContentLength"], found["ETag"])

        return retrying(head)

    def upload(self, source: Path, name: str) -> None:
        def put() -> None:
            with source.open("rb") as stream, _explained(self._object(name), "s3:PutObject"):
                self._client.upload_fileobj(stream, **self._address(name))

        retrying(put)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            retrying(partial(self._delete, name))

    def _delete(self, name: str) -> None:
        with _explained(self._object(name), "s3:DeleteObject"):
            self._client.delete_object(**self._address(name))

    def _list(self, **options: str) -> list[StoredFile]:
        with _explained(self._reference, "s3:ListBucket"):
            paginator = self._client.get_paginator("list_objects_v2")
            return [
                StoredFile(item["Key"].removeprefix(self._prefix), item["Size"], item["ETag"])
                for page in paginator.paginate(Bucket=self._reference.bucket, Prefix=self._prefix, **options)
                for item in page.get("Contents", [])
                if not item["Key"].endswith("/")  # the console makes these to stand for folders
            ]

    def _read_once(self, file: StoredFile, start: int, end: int) -> Chunks:
        # Without a range, botocore verifies the object's checksum. IfMatch keeps two versions from mixing.
        part = {} if (start, end) == (0, file.size) else {"Range": f"bytes={start}-{end - 1}"}
        with _explained(self._object(file.name), "s3:GetObject"):
            reply = self._client.get_object(**self._address(file.name), IfMatch=file.version, **part)
            with closing(reply["Body"]) as body:
                yield from body.iter_chunks(CHUNK_BYTES)

    def _object(self, name: str) -> S3Ref:
        return S3Ref(self._reference.bucket, self._prefix + name)

    def _address(self, name: str) -> dict[str, str]:
        return {"Bucket": self._reference.bucket, "Key": self._prefix + name}


@contextmanager
def _explained(place: S3Ref, action: str) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        raise _refusal(place, action, error) from None
    except _TRANSIENT as error:
        raise TransientError(f"cannot reach S3 for {place} ({type(error).__name__})") from None
    except exceptions.FlexibleChecksumError:
        message = f"{place} does not match its checksum: try again, or upload it again"
        raise InputError(message, reason=JobReason.CHECKSUM_MISMATCH, curable=True) from None
    except exceptions.NoCredentialsError:
        message = f"no AWS credentials to reach {place}: provide them ({_IDENTITY})"
        raise InputError(message, reason=JobReason.ACCESS_DENIED, curable=True) from None
    except (exceptions.BotoCoreError, ValueError) as error:
        message = f"cannot use {place}: {error}. Correct the AWS settings in the environment"
        raise InputError(message, reason=JobReason.STORAGE_UNREACHABLE, curable=True) from None


def _refusal(place: S3Ref, action: str, error: exceptions.ClientError) -> InputError:
    # AWS's own message can quote a key or a session token, so only its code is passed on.
    code = error.response.get("Error", {}).get("Code", "")
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    if status == 429 or status >= 500 or code in _TRANSIENT_CODES:
        return TransientError(f"AWS keeps answering {status} for {place}")
    reason = JobReason.ACCESS_DENIED
    if error.operation_name.startswith("AssumeRole"):  # the first request is what fetches the credentials
        message = f"AWS refused the role for {place} ({code}): check the role's trust policy ({_IDENTITY})"
    elif code in _CREDENTIAL_CODES:
        message = f"S3 does not accept the credentials for {place} ({code}): renew them ({_IDENTITY})"
    elif code == "RequestTimeTooSkewed":
        message = f"S3 refused {place}, because this machine's clock is too far from its own: set the clock"
    elif code == "InvalidObjectState":
        message = f"{place} is archived: restore it in S3, then try again"
    elif status == 404:
        missing = f"the bucket {place.bucket}" if code == "NoSuchBucket" else place
        reason = JobReason.NOT_FOUND
        message = f"{missing} does not exist: correct the reference, or upload it"
    elif status == 412:
        reason = JobReason.SOURCE_CHANGED
        message = f"{place} was replaced while it was being read: try again once the upload has ended"
    else:
        message = f"S3 refused {place} ({code}): check the region, and allow {action} on it ({_IDENTITY})"
        if error.operation_name == "HeadObject":
            message += ". Without s3:ListBucket, S3 also answers so for a file that does not exist"
    return InputError(message, reason=reason, curable=True)
