"""PackUV as a nerfstudio method: multi-camera video to 4D Gaussians in one video file."""
