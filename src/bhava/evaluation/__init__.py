"""How good a model's answers are: metrics, calibration and statistics."""
