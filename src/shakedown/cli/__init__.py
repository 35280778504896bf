"""The `shakedown` command: one module a subcommand."""
