"""A local web page for watching, steering and reviewing runs."""
