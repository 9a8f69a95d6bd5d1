"""What a study is, and its forms: objects, plain tables and TOML."""
