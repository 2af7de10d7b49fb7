"""A real process as it is now, or as it was when it dumped core. It is only read."""
