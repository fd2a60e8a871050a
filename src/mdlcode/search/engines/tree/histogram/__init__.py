"""Large trees for any loss, grown on histograms with look-ahead and then pruned."""
