"""What a user can do, written once for the CLI, the Python API, the gateway and MCP."""
