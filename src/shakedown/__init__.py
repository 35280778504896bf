"""Shakedown: benchmark a GPU server or a cluster, and write its evaluation report."""

__version__ = "0.1.0"
