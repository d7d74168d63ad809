"""Fitting the segments between keyframes at the same time, on Ray."""
