"""The work behind each `bss` command."""
