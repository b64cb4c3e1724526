"""A certificate in its four forms: record -> sheet -> HTML and PDF; record -> CSV and JSON."""
