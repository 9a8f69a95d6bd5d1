"""Bounds: their ``protocol``, the ``facts`` they may know, and how to ``evaluate`` one.

Every function in this folder that is marked with ``declare`` is in the ``catalogue``.
"""
