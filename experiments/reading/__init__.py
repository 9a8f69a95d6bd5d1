"""The one reader of users' data: files, standard input and objects in memory.

``sources`` opens the input. Text and sheets become a ``grid`` of cells, in which ``layout``
finds the header and the rows. ``columns`` gives each column its role, with ``numbers`` and
``dates`` to read the cells, and puts the rows in time order.
"""

from .sources import read_table
from .table import Table

__all__ = ["Table", "read_table"]
