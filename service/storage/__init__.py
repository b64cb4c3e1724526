"""Where rolls are kept. All SQL is in this folder."""
