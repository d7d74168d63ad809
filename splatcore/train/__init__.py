"""What both methods train with: the step, the loss, Adam, schedules and densification."""
