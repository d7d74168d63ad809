"""A file on an HTTP server, read by closed ranges. FFmpeg's own client asks for everything up to the end."""

import io
from http import HTTPStatus
from typing import Any

import requests

TIMEOUT = 30  # seconds


class RemoteFile(io.RawIOBase):
    def __init__(self, url: str) -> None:
        self._url, self._session, self._position = url, requests.Session(), 0
        with self._get(0, 1) as response:
            self._size = int(response.headers.get("Content-Range", "").rpartition("/")[2])

    def _get(self, start: int, stop: int) -> requests.Response:
        headers = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        response = self._session.get(self._url, headers=headers, timeout=TIMEOUT, stream=True)
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            response.close()
            raise OSError(f"the server answered {response.status_code} {response.reason} when asked for a byte range")
        return response

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._size - self._position)
        if count <= 0:
            return 0
        with self._get(self._position, self._position + count) as response:
            data = next(response.iter_content(count), b"")
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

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
