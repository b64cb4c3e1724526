"""From tiles to defects, and the styles that say what good cloth is."""
