"""What the features are tested against."""
