"""Rule ensembles: sums of weighted conjunctions and linear terms."""
