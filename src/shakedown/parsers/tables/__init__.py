"""Results tables: CSV, TSV and xlsx."""
