"""Figures, in one style. Each function takes the shapes that analysis found."""
