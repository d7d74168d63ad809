"""The paper's representation: anchors, and the distortion-aware decoder that makes Gaussians of them."""
