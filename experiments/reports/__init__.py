"""A study's result in words, tables and figures."""
