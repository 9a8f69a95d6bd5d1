"""Choosing the best of several candidates from their losses, and reporting on it honestly.

``blocks`` reads the selection and test rows and keeps them apart. ``analysis`` finds the answer,
with the theorems of ``guarantees``. It is kept as a ``record``, which ``wording`` explains.
"""
