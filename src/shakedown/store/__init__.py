"""The results database. Nothing outside this package writes SQL."""
