"""Tables that exceed the memory limit: a search on a sample, and counts over all rows."""
