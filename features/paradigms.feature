Feature: Each planning paradigm drafts like any other strategy

  Background:
    Given the tools "file_read" and "append", and a file "note.txt" that says "the code is 7"

  Scenario: react reads, observes and answers
    Given the strategy "react"
    And a model that replies in turn
      | {"tool": "file_read"}             |
      | {"calls": [{"path": "note.txt"}]} |
      | {"tool": "none"}                  |
      | {"answer": 7}                     |
    When I ask "What is the code in note.txt?"
    Then the answer is 7, after 4 model calls and 1 round
    And model call 4 was shown "gave: the code is 7"

  Scenario: react ends its draft at a write, and the observation starts the next round
    Given the strategy "react"
    And a model that replies in turn
      | {"tool": "file_read"}             |
      | {"calls": [{"path": "note.txt"}]} |
      | {"tool": "append"}                |
      | {"calls": [{"line": "${7}"}]}     |
      | {"answer": "noted"}               |
    When I ask "Copy the code from note.txt."
    Then the answer is "noted", after 5 model calls and 2 rounds
    And the lines written are "${7}"
    And model call 5 was shown "gave: the code is 7"
    And model call 5 was shown "gave: ok"

  Scenario: planner plans, runs its steps, verifies against the standard and sums up
    Given the strategy "planner" with the recipe
      """
      plan = { prompt = "Find it out.", run = true }
      verify = "It has the code."
      summarize = "Give the code."
      """
    And a model that replies in turn
      | {"tool": "file_read"}                         |
      | {"calls": [{"path": "note.txt"}]}             |
      | {"tool": "none"}                              |
      | {"assessment": "It is there.", "meets": true} |
      | 7                                             |
    When I ask "What is the code?"
    Then the answer is "7", after 5 model calls and 1 round
    And the steps are "a done, verify done, summarize done"
    And model call 4 was shown "Standard: It has the code."

  Scenario: planner repairs a plan that does not meet the standard
    Given the strategy "planner" with the recipe
      """
      plan = "Find it out."
      [[step]]
      tool = "calculator"
      args = { expression = "1 + 1" }
      [verify]
      standard = "It has the code."
      [summarize]
      prompt = "Give the code."
      """
    And a model that replies in turn
      | {"assessment": "No code.", "meets": false}    |
      | {"tool": "file_read"}                         |
      | {"calls": [{"path": "note.txt"}]}             |
      | {"assessment": "It is there.", "meets": true} |
      | 7                                             |
    When I ask "What is the code?"
    Then the answer is "7", after 5 model calls and 2 rounds
    And the steps are "1 done, verify revised, a done, verify-2 done, summarize-2 done, summarize revised"

  Scenario: With no steps, the plan itself is the deliverable
    Given the strategy "planner" with the recipe
      """
      plan = { prompt = "Plan it.", look = [{ tool = "file_read", args = { path = "note.txt" } }] }
      verify = "It ends with a test."
      """
    And a model that replies in turn
      | {"steps": ["Change the code."]}                |
      | {"assessment": "No test.", "meets": false}     |
      | {"steps": ["Change the code.", "Test it."]}    |
      | {"assessment": "It tests.", "meets": true}     |
    When I ask "How do I change the code?"
    Then the answer is "1. Change the code.\n2. Test it.", after 4 model calls and 1 round
    And model call 1 was shown "the code is 7"

  Scenario: reflect's critic is fed what the checks found, and cannot overrule them
    Given the strategy "reflect", and a check that wants 4
    And a model that replies in turn
      | Answer: 5                                  |
      | {"assessment": "Looks fine.", "meets": true} |
      | Answer: 4                                  |
      | {"assessment": "Right.", "meets": true}    |
    When I ask "What is 2 and 2?"
    Then the answer is 4, after 4 model calls and 1 round
    And model call 2 was shown "A check rejected it: mine:is_four: it is not four"
    And model call 3 was shown "it is not four; Looks fine."

  Scenario: reflect's retries are bounded
    Given the strategy "reflect" with the recipe
      """
      critic = { standard = "It rhymes.", retries = 1 }
      """
    And a model that replies in turn
      | Answer: cat                           |
      | {"assessment": "No.", "meets": false} |
      | Answer: dog                           |
      | {"assessment": "No.", "meets": false} |
    When I ask "A word?"
    Then the answer is "dog", after 4 model calls and 1 round

  Scenario: rewoo plans every call before any is made, and sums up once
    Given the strategy "rewoo"
    And a model that replies in turn
      | {"tool": "calculator"}                       |
      | {"numbers": "2, 3", "expression": "2*3"}     |
      | {"tool": "calculator"}                       |
      | {"numbers": "${a}, 1", "expression": "${a}+1"} |
      | {"tool": "none"}                             |
      | It is 7.                                     |
    When I ask "What is 1 more than 2 times 3?"
    Then the answer is "It is 7.", after 6 model calls and 1 round
    And model call 6 was shown "- calculator: 2*3: 6\n- calculator: ${a}+1: 7"

  Scenario: htn decomposes recursively and backtracks, with no model
    Given the strategy "htn" with the recipe
      """
      [[method]]
      task = "go"
      subtasks = ["visit a"]
      [[method]]
      task = "visit ?x"
      when = "end ?x"
      subtasks = []
      [[method]]
      task = "visit ?x"
      when = "road ?x ?y"
      subtasks = ["drive ?y", "visit ?y"]
      [[task]]
      name = "go"
      [[task]]
      name = "visit ?x"
      [[step]]
      name = "drive ?to"
      tool = "append"
      args = { line = "to ?to" }
      """
    When I ask "{"road": [["a", "b"], ["b", "a"], ["a", "c"], ["c", "d"]], "end": "d"}"
    Then the answer is "ok", after 0 model calls and 1 round
    And the lines written are "to c, to d"

  Scenario: htn leaves an open task to react, whose write joins the plan
    Given the strategy "htn" with the recipe
      """
      [[method]]
      task = "job"
      subtasks = ["start", "improvise"]
      [[task]]
      name = "job"
      [[task]]
      name = "improvise"
      goal = "Note something down."
      [[step]]
      name = "start"
      tool = "append"
      args = { line = "first" }
      """
    And a model that replies in turn
      | {"tool": "append"}              |
      | {"calls": [{"line": "second"}]} |
      | {"answer": "noted"}             |
    When I ask "Do the job."
    Then the answer is "noted", after 3 model calls and 1 round
    And the steps are "1 done, 2/1/a done, 2 done"
    And the lines written are "first, second"

  Scenario: Authored sources cycle in their order, and one with nothing to do calls no model
    Given the strategy "blackboard" with the recipe
      """
      [[source]]
      name = "early"
      read = "note"
      prompt = "Say the code."
      write = "code"
      [[source]]
      name = "reader"
      tool = "file_read"
      args = { path = "note.txt" }
      write = "note"
      [[source]]
      name = "idle"
      when = "note contains fire"
      prompt = "Raise the alarm."
      write = "alarm"
      [[source]]
      name = "scribe"
      tool = "append"
      args = { line = "${code}" }
      write = "noted"
      [[source]]
      name = "skeleton"
      read = ["code", "noted"]
      write = "result"
      """
    And a model that replies in turn
      | seven |
    When I ask "Note the code."
    Then the answer is {"code": "seven", "noted": "ok"}, after 1 model call and 2 rounds
    And the lines written are "seven"

  Scenario: The built-in specialists plan, review, verify and, after a failure, triage
    Given the strategy "blackboard"
    And a model that replies in turn
      | {"answer": "The note matters."}               |
      | {"tool": "file_read", "args": {}}             |
      | {"tool": "none"}                              |
      | {"tool": "file_read"}                         |
      | {"calls": [{"path": "none.txt"}]}             |
      | {"tool": "none"}                              |
      | {"answer": "The name was wrong."}             |
      | {"tool": "file_read"}                         |
      | {"calls": [{"path": "note.txt"}]}             |
      | {"assessment": "It is there.", "meets": true} |
      | 7                                             |
    When I ask "What is the code?"
    Then the answer is "7", after 11 model calls and 2 rounds
    And model call 4 was shown "$.path required"
    And model call 8 was shown "triage: The name was wrong."

  Scenario: supervisor plans first, makes all five calls on record, and resumes from history
    Given the strategy "supervisor", and the specialists "zed" and "abe", who say their names
    And a model that replies in turn
      | {"plan": "Ask around."}                                                                 |
      | {"tool": "invoke_specialist", "args": {"name": "abe", "input": "Who?"}}                 |
      | {"tool": "run_shape_llm_router", "args": {"input": "Who else?"}}                        |
      | {"tool": "zed"}                                                                         |
      | {"tool": "run_shape_fan_out_fan_in", "args": {"names": ["abe", "zed"], "input": "All?"}} |
      | {"tool": "request_operator_input", "args": {"message": "How many?", "schema": {"type": "integer"}}} |
      | {"tool": "finish_task", "args": {"answer": 3}}                                          |
    When I have real processes work on "Count them."
    And every process is killed, and the operator replies "3"
    Then the answer is 3, after 7 model calls and 2 rounds
    And the calls on record are "plan, invoke_specialist, run_shape_llm_router, specialist:zed, run_shape_fan_out_fan_in, request_operator_input, finish_task"
    And model call 1 was shown "- zed: Says zed.\n- abe: Says abe."
    And model call 7 was shown "Result: {"zed": "zed", "abe": "abe"}"
    And model call 7 was shown "Result: 3"

  Scenario: supervisor's instruction and roster order come from a recipe
    Given the strategy "supervisor" with the recipe
      """
      instruction = "Be terse.\n{roster}"
      roster = { order = ["model"] }
      """
    And a model that replies in turn
      | {"plan": "Have it noted."}                                                   |
      | {"tool": "invoke_specialist"}                                                |
      | {"tool": "invoke_specialist", "args": {"name": "react", "input": "Note x."}} |
      | {"tool": "append"}                                                           |
      | {"calls": [{"line": "x"}]}                                                   |
      | {"tool": "finish_task"}                                                      |
      | {"tool": "finish_task", "args": {"answer": "noted"}}                         |
    When I ask "Note x."
    Then the answer is "noted", after 7 model calls and 2 rounds
    And model call 1 was shown "Be terse.\n- model: "
    And model call 7 was shown "Result: ok"
    And the lines written are "x"

  Scenario: Paradigms compete on one request
    Given the example topology "paradigms/compete.toml", and a model that misleads only reflect
    When I ask "A hall has 14 rows of 25 seats, and 87 are taken. How many are free?"
    Then the answer is 263, after 6 model calls and 1 round
    And the drafts are "planner 263, react 263, rewoo 263, reflect 350", and the outcome is agreed
