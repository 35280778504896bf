"""JSON Schemas of what users write, made from the dataclasses that read it."""
