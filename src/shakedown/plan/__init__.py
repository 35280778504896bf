"""From a study and a probed machine to cases, launches and jobs. Pure functions."""
