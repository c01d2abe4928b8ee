"""Describes a model to people.

`status` is a model's health: `measuring` takes its figures, and `findings` says what deserves a look.
`page` is the HTML report: it gathers the `facts`, has `charts` draw them, and has `html` fill a template.
"""
