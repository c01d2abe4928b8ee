"""What an operator needs to know about a model, and whether the model says anything."""

from rsdb.status.measuring import survey
from rsdb.status.summary import ColumnStatus, Status

__all__ = ["ColumnStatus", "Status", "survey"]
