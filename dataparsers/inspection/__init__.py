"""Whether a capture's poses and clocks agree with its pictures."""
