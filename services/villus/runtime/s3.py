"""The object store of a cluster: MinIO or any S3, through plain calls alone."""

import io
import itertools
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.deleteobjects import DeleteObject
from minio.error import MinioException, S3Error

from villus.core.errors import InputError, UnavailableError
from villus.runtime.settings import Settings
from villus.runtime.store import Entry

# The SDK sends what is larger than its part size in parts, which an interruption would leave
# behind where no listing and no erasure finds them.
_ONE_PART = 5 * 2**30
_DELETES_AT_ONCE = 1000


class S3Store:
    def __init__(self, settings: Settings) -> None:
        url = urlsplit(settings.s3_url)
        if url.scheme not in ("http", "https") or not url.netloc or url.path.strip("/"):
            raise InputError("VILLUS_S3_URL must be like https://minio.example.org:9000")
        self._bucket = settings.s3_bucket
        connections = urllib3.PoolManager(
            maxsize=32,
            timeout=urllib3.Timeout(connect=5, read=60),
            # One, for a kept connection that the server has closed. Callers do the rest.
            retries=urllib3.Retry(total=1, allowed_methods=None, redirect=False),
            ssl_context=ssl.create_default_context(cafile=settings.s3_ca_file),
        )
        # Given no keys the SDK is anonymous: it looks for no credentials by itself.
        self._client = Minio(
            url.netloc,
            settings.s3_access_key or None,
            settings.s3_secret_key.get_secret_value() or None,
            secure=url.scheme == "https",
            region=settings.s3_region,
            http_client=connections,
        )

    def make_bucket(self) -> None:
        with _passing():
            if not self._client.bucket_exists(self._bucket):
                self._client.make_bucket(self._bucket)

    def put(self, key: str, content: bytes) -> None:
        with _passing():
            stream = io.BytesIO(content)
            self._client.put_object(self._bucket, key, stream, len(content), part_size=_ONE_PART)

    def get(self, key: str) -> bytes | None:
        with _passing():
            try:
                response = self._client.get_object(self._bucket, key)
            except S3Error as error:
                if error.code == "NoSuchKey":
                    return None
                raise
            try:
                return response.read()
            finally:
                response.close()
                response.release_conn()

    def list(self, prefix: str, after: str = "") -> Iterator[Entry]:
        with _passing():
            for found in self._client.list_objects(
                self._bucket, prefix, recursive=True, start_after=after or None
            ):
                assert found.object_name is not None
                assert found.last_modified is not None
                yield Entry(found.object_name, found.size or 0, found.last_modified.timestamp())

    def delete(self, keys: Iterable[str]) -> None:
        remaining = map(DeleteObject, keys)
        while some := list(itertools.islice(remaining, _DELETES_AT_ONCE)):
            with _passing():
                # The SDK deletes nothing until its errors are read.
                errors = list(self._client.remove_objects(self._bucket, some))
            if errors:
                raise UnavailableError(f"the object store cannot delete ({errors[0].code})")


@contextmanager
def _passing() -> Iterator[None]:
    """Even a refusal counts as passing: once an operator mends it, no job has been lost."""
    try:
        yield
    except (MinioException, urllib3.exceptions.HTTPError, OSError) as error:
        reason = getattr(error, "reason", None) or error
        cause = error.code if isinstance(error, S3Error) else type(reason).__name__
        raise UnavailableError(f"the object store is unavailable ({cause}). Try again") from error
