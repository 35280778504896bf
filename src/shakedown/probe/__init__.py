"""Finding out what a node has, without root."""
