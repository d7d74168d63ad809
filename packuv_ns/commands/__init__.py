"""The subcommands of `packuv` that work on a `scene.mkv`."""
