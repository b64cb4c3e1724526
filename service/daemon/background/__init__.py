"""The low-priority processes: the console with the jobs on stored rolls, and live teaching."""
