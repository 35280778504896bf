"""The files and options that users write: benchmarks, studies, sites and selections."""
