"""OpenAI's API: the model's name is the topology's, and each call is one request."""
