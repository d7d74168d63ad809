"""The browser player's side in Python: a scene as a static site, written to a folder or served."""
