"""How the daemon's processes talk to each other."""
