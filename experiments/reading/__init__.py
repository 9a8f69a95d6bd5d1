"""The one reader of users' data: files, standard input and objects in memory.

``sources`` opens the input. Text and sheets become a ``grid`` of cells, in which ``layout``
finds the header and the rows. ``columns`` gives each column its role, with ``numbers`` and
``dates`` to read the cells, and ``order`` puts the rows in time order.
"""

from .sources import read_table
from .table import StackedError, Table

__all__ = ["StackedError", "Table", "read_table"]
