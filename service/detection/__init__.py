"""From tiles to defects."""
