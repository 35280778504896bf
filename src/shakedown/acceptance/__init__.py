"""Judging results against the criteria of a contract."""
