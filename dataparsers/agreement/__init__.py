"""Whether poses agree with their pictures."""
