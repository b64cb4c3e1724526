"""A roll's record, and the points and verdict that follow from it."""
