"""Choosing the best of several candidates from their losses, and reporting on it honestly.

``blocks`` reads the selection and test rows and keeps them apart. ``analysis`` picks the winner,
and ``findings`` scores it, with the theorems of ``guarantees``. The answer is kept as a ``record``,
which ``wording`` explains.
"""
