"""`scene.mkv` as bytes: the header, the codecs, and the coding of time. Nothing here imports PyTorch."""

SCENE = "scene.mkv"
"""The file's name in a run's folder."""
