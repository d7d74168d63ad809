"""PaD-GS as a nerfstudio method: 360° panoramas to Gaussians."""
