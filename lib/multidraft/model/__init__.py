"""The one door to the model, and finding or setting up the Ollama server behind it."""
