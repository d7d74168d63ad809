"""Scores that compare a rendered picture with a photo."""
