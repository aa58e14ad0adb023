"""All that is Ollama's own: its API as a ModelServer, and getting and starting the program."""
