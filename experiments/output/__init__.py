"""Showing and writing: documents, their media, and files that are whole or untouched."""
