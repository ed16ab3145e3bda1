"""Tables, figures and data frames from stored evals."""
