"""What moved between two frames: optical flow, motion masks, dynamic labels and scene flow."""
