"""Lenses, poses, and the photos that were taken with them."""
