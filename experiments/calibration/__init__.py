"""Calibrate one series: how much memory has it, and which interval can be reported?

``analysis`` evaluates every bound, tries them in a ``twin_study``, and recommends one, which
``against`` compares with a value. ``text``, ``answer`` and ``figures`` show the ``result``.
"""
