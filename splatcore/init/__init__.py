"""Where a fit starts: seed points from the capture, and from stereo."""
