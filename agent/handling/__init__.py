"""What people do with alerts. The command line and the console both call this."""
