"""All groups at once."""
