"""What nerfstudio's viewer shows of a scene."""
