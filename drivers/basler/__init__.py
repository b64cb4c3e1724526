"""Basler line cameras through pypylon. Only `device` and `nodes` load it."""
