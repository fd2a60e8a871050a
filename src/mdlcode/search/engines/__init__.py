"""One search engine for each grammar pattern."""
