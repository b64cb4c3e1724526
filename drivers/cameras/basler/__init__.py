"""Basler's cameras, through pylon."""
