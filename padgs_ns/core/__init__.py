"""The PaD-GS method itself, free of nerfstudio."""
