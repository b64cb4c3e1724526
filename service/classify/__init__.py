"""Naming a defect from its picture."""
