"""What concerns the process and not the scene: command lines, signals, threads and the garbage collector."""
