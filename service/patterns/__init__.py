"""Following a large repeat through the cloth, and dividing it out."""
