"""Model families, one to a file."""
