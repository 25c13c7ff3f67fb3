"""One short function for each use case: the only layer that joins geometry and storage."""
