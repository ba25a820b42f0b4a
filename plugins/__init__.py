"""The built-in components. Each is reached through its entry point, as a third party's is."""
