"""From an experiment and its curves to the compressed form that every solver takes."""
