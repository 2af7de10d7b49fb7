"""Say why a library is loaded, or why a symbol binds where it does."""
