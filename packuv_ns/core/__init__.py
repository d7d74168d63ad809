"""The PackUV method itself, free of nerfstudio."""
