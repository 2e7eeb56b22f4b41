"""From bytes to a table's cells."""
