"""The subcommands of `padgs`."""
