"""Reducts: the attributes that a model cannot do without.

`counter` counts each case's neighbours under many subsets at once, `judge` says what those counts
lose, and `greedy`, `enumeration` and `tracking` search among the subsets.
"""
