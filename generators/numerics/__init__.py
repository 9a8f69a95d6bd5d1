"""Random numbers, compiled loops and quadrature, for processes and estimators."""
