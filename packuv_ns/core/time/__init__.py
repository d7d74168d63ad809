"""The scene between its frames, and the paths of its points."""
