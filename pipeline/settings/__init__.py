"""Settings that are declared once, for the flags, the TOML file, the API and the manifest."""
