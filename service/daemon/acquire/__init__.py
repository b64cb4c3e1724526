"""The process that reads the cameras and hands tiles to the workers."""
