"""Scoring a style on images with known defects."""
