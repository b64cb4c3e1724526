"""Where to cut an inspected roll, so that the most of it is first quality."""
