"""The law of the number of losses in n rows of a finite chain, with bounds on its rounding."""
