"""From Gaussians to a picture: project, bin into tiles, and blend."""
