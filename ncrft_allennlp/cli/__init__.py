"""The `ncrft` command: one module per subcommand."""
