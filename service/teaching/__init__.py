"""Learning a style from cloth."""
