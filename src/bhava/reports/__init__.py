"""Results as people and other programs read them: tables, label files and HTML."""
