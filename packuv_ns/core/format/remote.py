"""A file on an HTTP server, read by closed ranges. FFmpeg's own client asks for everything up to the end."""

import io
import re
from http import HTTPStatus
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError, MaxRetryError
from urllib3.util import Retry

TIMEOUT = 30  # seconds
RETRY = Retry(
    total=5,
    connect=3,
    backoff_factor=0.25,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    raise_on_status=False,
    retry_after_max=TIMEOUT,
)
TAIL = 4096  # bytes
CHANGED = "it has changed on the server since it was opened"

Version = tuple[int, str | None]
"""A file's size, and its ETag or else its date."""


class RemoteFile(io.RawIOBase):
    """Any failure is an `OSError`. So is a change of the file, unless it has only grown, as during a fit.

    FFmpeg reads on after a failure, and PyAV would print a traceback for each. So the file seems to end there, and
    `check` raises the failure.
    """

    def __init__(self, url: str) -> None:
        self._url, self._session, self._position = url, requests.Session(), 0
        self._failure: OSError | None = None
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        self._size = self._fetch(0, 1)[1][0]
        self._tail, self._version = self._fetch_tail()

    def _fetch_tail(self) -> tuple[bytes, Version]:
        return self._fetch(max(0, self._size - TAIL), self._size)

    def _fetch(self, start: int, stop: int) -> tuple[bytes, Version]:
        """The session tries again until an answer begins. This also does so for one that breaks off."""
        retry = RETRY
        while True:
            try:
                return self._get(start, stop)
            except requests.RequestException as error:
                cause = getattr(error.args[0], "reason", error) if error.args else error
                raise OSError(f"the server does not answer: {getattr(cause.__cause__, 'strerror', cause)}") from None
            except HTTPError as error:
                try:
                    retry = retry.increment("GET", self._url, error=error)
                except MaxRetryError:
                    raise OSError("the server's answers keep breaking off") from None
                retry.sleep()

    def _get(self, start: int, stop: int) -> tuple[bytes, Version]:
        headers = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        with self._session.get(self._url, headers=headers, timeout=TIMEOUT, stream=True) as response:
            if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise OSError(CHANGED)
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                answer = f"{response.status_code} {response.reason}"
                raise OSError(f"the server answered {answer} when asked for a byte range")
            span = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", response.headers.get("Content-Range", "").strip())
            if span is None or not int(span[1]) == start <= int(span[2]):
                raise OSError("the server answered with another byte range than it was asked for, or with no size")
            count = min(stop, int(span[2]) + 1) - start
            data = response.raw.read(count + 1)  # One more reaches a chunked body's end, which frees the connection.
            if len(data) < count:
                raise HTTPError
            return data[:count], (int(span[3]), response.headers.get("ETag") or response.headers.get("Last-Modified"))

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._size - self._position)
        if count <= 0 or self._failure:
            return 0
        try:
            data = self._unchanged(self._position, self._position + count)
        except OSError as error:
            self._failure = error
            return 0
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _unchanged(self, start: int, stop: int) -> bytes:
        data, version = self._fetch(start, stop)
        if version != self._version:
            if version[0] <= self._version[0] or self._fetch_tail()[0] != self._tail:
                raise OSError(CHANGED)
            self._version = version
        return data

    def check(self) -> None:
        """Raise the failure since the last check, if there was one. Reading may then be tried again."""
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._session.close()
        super().close()
