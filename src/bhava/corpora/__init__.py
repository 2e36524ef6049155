"""Labelled recordings: manifests, known corpora, audits and splits."""
