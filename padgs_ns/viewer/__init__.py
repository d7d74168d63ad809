"""What nerfstudio's viewer shows of a PaD-GS scene."""
