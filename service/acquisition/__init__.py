"""From camera strips to tiles of shaded cloth."""
