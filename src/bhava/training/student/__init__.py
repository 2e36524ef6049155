"""The stages that make the default model: distil a student, fit a head on it, calibrate that."""
