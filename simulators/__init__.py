"""Woven cloth, its defects and an inspection line, without hardware."""
