"""The Gaussians that are being fitted, and one training step on them."""
