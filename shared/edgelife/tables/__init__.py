"""Tables as people save them: delimited text and Excel workbooks.

What has one reading is read. What has two, such as 1,234 or 01/02/2024, gets a `UserError`.
"""

from edgelife.tables.files import read_table
from edgelife.tables.table import Table

__all__ = ["Table", "read_table"]
