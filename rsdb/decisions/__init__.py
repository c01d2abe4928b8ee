"""From regions to decisions: judging new rows, saying why, and measuring how often that is wrong."""
