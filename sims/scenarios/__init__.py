"""Model selection and validation, as sources of losses whose true risks are known."""
