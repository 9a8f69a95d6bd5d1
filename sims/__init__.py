"""Mathematics on arrays: bounds, estimators, exact laws and tallies."""
