"""Fitting a clip frame by frame. `sequence` drives it, and `later_frame` calls the `stages` in order."""
