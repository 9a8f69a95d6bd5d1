"""Choosing the best of several candidates from their losses, and reporting on it honestly.

``blocks`` reads the selection and test rows and keeps them apart. ``analysis`` picks the winner,
and ``scores`` gives the intervals of the ``result``, which ``text`` explains and ``record`` saves.
"""
