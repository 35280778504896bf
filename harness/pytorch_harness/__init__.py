"""What the PyTorch benchmarks share. It is copied beside each one's own files for a launch."""
