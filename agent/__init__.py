"""What runs on the gateway: sources, detection, storage and the command line."""
