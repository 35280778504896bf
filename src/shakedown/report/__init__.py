"""From a dataset and its findings to HTML, PDF and Word documents."""

import logging

# Matplotlib copes with a read-only home folder, but says so at length as it is imported.
logging.getLogger("matplotlib").setLevel(logging.ERROR)
