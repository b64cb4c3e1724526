"""The processes of the running service: acquisition, workers and the keeper."""
