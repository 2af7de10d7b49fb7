"""Run a command under glibc's loader trace, and turn what it did into scenarios."""
