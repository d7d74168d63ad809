"""Captures from footage that has no poses."""
