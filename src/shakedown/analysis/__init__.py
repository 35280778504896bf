"""Pure functions from results to ceilings and findings."""
