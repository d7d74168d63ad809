"""One reader for each capture layout."""
