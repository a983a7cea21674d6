"""Real pymodbus and asyncua servers on loopback."""
