"""What nerfstudio 1.1.5 needs from us to run on today's libraries, and to start quickly."""
