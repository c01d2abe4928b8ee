"""Decides new rows, explains the decisions, and measures how often they are wrong."""
