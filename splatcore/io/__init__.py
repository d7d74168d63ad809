"""Reading and writing files, so that a failure never leaves half of one."""
