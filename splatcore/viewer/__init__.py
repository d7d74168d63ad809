"""Panels on a viser page, for nerfstudio's viewer.

viser runs markdown as code in the browser, so no name of a user's may go into any.
"""
