"""Pure functions from the text of logs, tables and machine descriptions to what they state."""
