"""The outside world: cameras, recordings, image files and the machine's PLC."""
