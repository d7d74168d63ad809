"""What both methods share toward nerfstudio."""
