"""``monitor``: a band for the mean of a user's series that holds after every row."""
