"""What good cloth of one kind looks like, and the files that hold it."""
