"""A roll as people and programs read it: the typed report, certificates, overlays and terminal text."""
