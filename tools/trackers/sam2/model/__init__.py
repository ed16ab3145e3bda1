"""SAM-2's forward pass over the hub's weights, at any input size.

Importing transformers' classes takes seconds, and its video session keeps every frame and needs squares.
Feature maps here are [batch ×] rows × columns × channels, so that most layers are one matrix product.
"""
