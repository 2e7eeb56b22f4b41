"""One group at a time."""
