"""Captures on disk: their readers, and the two nerfstudio dataparsers."""
