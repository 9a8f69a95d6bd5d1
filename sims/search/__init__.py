"""The search for a process on which a bound misses too often."""
