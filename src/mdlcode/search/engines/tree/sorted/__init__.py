"""The engine for shallow trees over every threshold of numeric columns, on sorted rows."""
