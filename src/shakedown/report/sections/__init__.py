"""The sections of a report, chosen from the shape of the data."""
