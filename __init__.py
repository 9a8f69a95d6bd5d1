"""Check whether error bounds really hold on dependent data.

``calibrate`` gives the interval to report from a series, ``select`` compares models, and
``monitor`` gives a band that you may check after every row. ``calculate`` and ``rows_needed`` work
from assumptions alone. ``coverage`` tries intervals on simulated processes, ``summary`` and
``report`` show its result, and ``verify`` searches for a counterexample to a bound. The ``help`` of
each has an example.
"""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi, and imported when they are first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
