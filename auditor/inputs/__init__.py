"""Turn what the user names into scenarios."""
