"""Choosing the best of several candidates from their losses, and reporting on it honestly.

``losses`` makes a column of losses for each candidate, ``rows`` finds the rows that they share, and
``blocks`` keeps the selection and test rows apart. ``analysis`` picks the winner, and ``scores``
gives the intervals of the ``result``, which ``text`` explains and ``record`` saves.
"""
