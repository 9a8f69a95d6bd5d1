"""Stationary processes and the truth about them: samples, beta(a), risk and tau."""
