"""Fitting anchors to panoramas, and baking them into ordinary Gaussians. `loop` drives it."""
