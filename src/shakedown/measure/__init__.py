"""Launching the cases of a job, and keeping a record of each launch."""
