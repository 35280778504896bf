"""The stages that main.nf runs. Each reads and writes the folder of its attempt."""
