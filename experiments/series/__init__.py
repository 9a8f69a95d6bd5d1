"""A user's values: their range, and whether they can carry an interval."""
