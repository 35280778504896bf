"""From a dataset and its findings to HTML, PDF and Word documents."""
