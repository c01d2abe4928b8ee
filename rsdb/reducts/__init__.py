"""Reducts: the minimal subsets of attributes that lose no more than is allowed.

`rsdb.kernels.subsets` counts each group's neighbours under many subsets at once. `measures` turns those
counts into what a subset loses, and `problem` puts the two together for one model. `greedy` finds one
reduct, `enumeration` finds all, and `tracking` keeps one through changes.
"""
