"""Any container, as blocks of columns."""
