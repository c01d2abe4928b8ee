"""Decision rules, which are short conjunctions of conditions that cover the approximations.

`training_set` reads the labelled objects, and `coding` turns their values into integers. `covering` asks `growing`
for one rule at a time, and `splitting` picks each of that rule's `conditions`. `formats` writes the result.
"""

from rsdb.rules.covering import RuleSet, induce
from rsdb.rules.formats import as_case, as_table, as_text

__all__ = ["RuleSet", "as_case", "as_table", "as_text", "induce"]
