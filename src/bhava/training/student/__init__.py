"""The stages that make the default model: distil a student, tune it on labels, calibrate it."""
