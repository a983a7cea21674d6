"""The running agent: polling, scanning, scoring and storing, wired together."""
