"""Container images, read as a file system without being unpacked."""
