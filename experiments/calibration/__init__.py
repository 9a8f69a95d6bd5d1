"""Calibrate a user's series: how much memory has it, and which interval can be reported?

A ``question`` says what is asked of which rows. ``analysis`` evaluates every bound, tries them in a
``twin_study``, and recommends one, which ``against`` and ``p_value`` compare with a value.
``several`` describes the series of a panel. ``text``, ``answer`` and ``figures`` show the result.
"""
