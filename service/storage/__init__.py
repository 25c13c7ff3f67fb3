"""The database, which is the only truth, and the per-machine files derived from it."""
