"""Results in one archive: packing, opening, anonymizing, verifying and replaying it."""
