"""The one error that users see as a message rather than a traceback."""


class InputError(Exception):
    """A capture, file or option cannot be used. The message is one line that names the cause."""
