"""The stages of a frame after the first. `later_frame` gives their order."""
