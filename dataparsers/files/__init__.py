"""Finding and opening a capture's files, within the limits on their size."""
