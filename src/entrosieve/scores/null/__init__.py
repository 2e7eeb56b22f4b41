"""P-values under the permutation null of each feature's own ties and group sizes."""
