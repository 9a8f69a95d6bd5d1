"""Try to refute a bound: is there a process on which it misses more often than it allows?

``analysis`` runs the standard suite and the search, with the bound under a ``time_limit``.
``counterexample`` confirms a find, ``study_file`` saves it as a study, and ``result`` shows it.
"""

from .analysis import verify
from .result import Verification

__all__ = ["Verification", "verify"]
