"""The built-in strategies, one to a module. They are found as any other package's would be."""
