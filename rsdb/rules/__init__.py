"""Decision rules: short conjunctions of conditions that cover the approximations.

objects -> growing (one rule, by splitting) -> covering (enough rules, none to spare) -> formats
"""

from rsdb.rules.covering import KINDS, RuleSet, induce
from rsdb.rules.formats import as_case, as_table, as_text

__all__ = ["KINDS", "RuleSet", "as_case", "as_table", "as_text", "induce"]
