"""The web pages, served by a process of their own."""
