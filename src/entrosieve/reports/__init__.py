"""What a command hands over: words, tables and figures."""
