"""The engine for scorecards, which sum the points of their conditions and apply a threshold."""
