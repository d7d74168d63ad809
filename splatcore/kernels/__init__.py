"""The compiled code for each device, the compiler that writes some of it, and the choice between them."""
