"""From a write to one signed delta, and from that delta to new counts and regions."""
