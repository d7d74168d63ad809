"""What nerfstudio's viewer and `packuv play` show of a scene."""
