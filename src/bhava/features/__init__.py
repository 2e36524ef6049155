"""From samples to what a model hears. NumPy only, shared by training and prediction."""
