"""Any server with the OpenAI API, such as llama.cpp, vLLM or LM Studio."""
