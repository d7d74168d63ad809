"""Turns a PyTorch function of columns into a list of steps, from which each device makes one kernel."""
