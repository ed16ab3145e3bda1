"""Standard streams that tolerate a closed pipe, a full disk and unencodable characters."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast


@contextmanager
def suppress_stream_errors() -> Iterator[None]:
    """Suppress any `OSError` on stderr. On stdout, which has results, suppress only `BrokenPipeError`."""
    with (
        redirect_stdout(_wrap_stream(sys.stdout, BrokenPipeError)),
        redirect_stderr(_wrap_stream(sys.stderr, OSError)),
    ):
        yield


def _wrap_stream(stream: TextIO | None, suppressed_error: type[OSError]) -> TextIO:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    return cast(
        TextIO, _ErrorSuppressingStream(stream or io.StringIO(), suppressed_error)
    )  # None if the shell closed it


class _ErrorSuppressingStream:
    def __init__(self, stream: TextIO, suppressed_error: type[OSError]) -> None:
        self._stream, self._suppressed_error = stream, suppressed_error

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._redirect_to_null_on_error():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._redirect_to_null_on_error():
            self._stream.flush()

    @contextmanager
    def _redirect_to_null_on_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Otherwise the buffered text fails again at interpreter exit, which changes the exit status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if not isinstance(error, self._suppressed_error):
                raise
