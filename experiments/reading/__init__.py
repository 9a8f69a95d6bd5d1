"""The one reader of users' data: files, standard input and objects in memory.

``sources`` opens the input, ``layout`` finds the table among the cells of text or a sheet,
``columns`` gives each column its role, and ``order`` puts the rows in time order.
"""

from .sources import read_table
from .table import StackedError, Table

__all__ = ["StackedError", "Table", "read_table"]
