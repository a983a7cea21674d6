"""Controllers: bytes in, readings out. Nothing here can write to one."""
