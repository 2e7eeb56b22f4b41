"""Drawing of plain arrays."""
