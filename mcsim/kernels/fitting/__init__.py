"""Binormal ROC curves by maximum likelihood."""
