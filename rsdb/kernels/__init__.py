"""Counting over plain arrays.

There are three searches: `radius` sums the weights of each point's neighbours, `nearest` finds each
point's nearest, and `subsets` counts neighbours under many subsets of the attributes at once. Each
is written in NumPy and as a compiled kernel, and `dispatch` chooses between them.

A search asks about its *targets*, and looks for their neighbours among its *sources*.
"""
