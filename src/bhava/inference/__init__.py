"""From pieces of speech to results, with any model folder."""
