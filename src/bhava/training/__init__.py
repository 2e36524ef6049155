"""Recipes and their training. The only package that uses torch, scikit-learn or transformers."""
