"""Finding the nodes or switches that spoil a launch on the whole machine."""
