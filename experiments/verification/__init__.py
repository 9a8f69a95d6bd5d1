"""Try to refute a bound: is there a process on which it misses more often than it allows?

``analysis`` runs the standard ``suite`` and the search, with the bound under a ``time_limit``.
``own`` reads a user's processes, ``counterexample`` confirms a find, and ``text`` shows the
``result``.
"""
