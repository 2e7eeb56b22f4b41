"""Small studies, whose features share their variances."""
