"""The core: blocks in, verdicts and alert changes out. It does no I/O and reads no clock."""
