"""Shade, barré, skew, bow and density: read from each tile, and summed up for each metre."""
