@live
Feature: A real model
  These run against a real Ollama with a small model. They hold it to what the
  pipeline guarantees, not to being clever.

  Background:
    Given a real Ollama with a small model

  Scenario: Unlike voices draft, and one whole draft wins
    Given the built-in topology
    When "A box holds 6 eggs. How many eggs are in 7 boxes?" is asked
    Then exactly 4 drafters have ended, and the answer is one draft's, whole
    And the compute voice used only the numbers 6 and 7
    And every model call is on record with its prompt, its tokens and the model's digest

  Scenario: A restated intent becomes a prompt that Action answers within the schema
    Given a topology in which the model restates the intent and must answer "yes" or "no"
    When "umm so is ice cold or what" is asked
    Then the answer is "yes" or "no"
    And every model call is on record with its prompt, its tokens and the model's digest

  Scenario: An input beyond the context is an error, never a silent answer
    Given a topology with one direct voice and a context of 512 tokens
    When an input of 300 long words is asked
    Then the request has failed with "overflows the model's context of 512 tokens"

  Scenario: A cancel ends the call, and the model is free for the next request
    Given a topology with one direct voice and a context of 4096 tokens
    When a long reply is cancelled while the model writes it
    And "Reply with one word: yes." is asked
    Then the first call is on record as cancelled, and the second request is done

  Scenario: Embeddings recall a request that shares no word with the query
    Given a topology whose Episodic Memory has a real embedding model
    When a text too long for that model, "my car won't start" and "a recipe for pancakes" are remembered
    Then recalling "dead automobile engine" finds "my car won't start" first

  Scenario: The default planner drafts a plan with file tools and a function of two arguments
    Given a planner with file_list, file_read and a function that appends a line to a file
    When "Append the line 'milk' to list.txt" is asked
    Then the operator is asked to approve a call of "append" with "milk"

  Scenario: llama.cpp answers within a schema, with likelihoods, in its slots, behind a key
    Given a real llama.cpp with the same model, and a voice that must answer "yes" or "no"
    When "Is ice cold?" is asked
    Then each draft is "yes" or "no", with a likelihood, from a call to a server of 2 slots
    And the server's key is nowhere in the home

  Scenario: An input beyond llama.cpp's context is an error too
    Given a real llama.cpp with the same model, and a voice that must answer "yes" or "no"
    When an input of 300 long words is asked
    Then the request has failed with "overflows the server's context"
