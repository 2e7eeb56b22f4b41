"""One sample against another, or against a distribution."""
