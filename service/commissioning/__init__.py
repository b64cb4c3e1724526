"""Calibrating a line's cameras."""
