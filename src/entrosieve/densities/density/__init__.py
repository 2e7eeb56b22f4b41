"""The distribution behind one sample."""
