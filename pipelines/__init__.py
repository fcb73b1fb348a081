"""The command line: settings, the cache, one module a stage, and the report."""
