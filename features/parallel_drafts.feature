Feature: Parallel drafts
  Instances compete; they do not try to agree. Drafts that conflict are both kept,
  because disagreement is information. Every observer sees every percept.

  Scenario: Conflicting percepts give two candidates, neither merged nor suppressed
    Given a topology with 2 Perception and 1 Reason/Plan instances, and Short Term
    When "it is definitely raining" is sent to Perception 1
    And "it is definitely NOT raining" is sent to Perception 2
    And every request has finished
    Then the percepts are exactly
      | topic     | text                         |
      | percept.1 | it is definitely raining     |
      | percept.2 | it is definitely NOT raining |
    And the candidates are exactly
      | by            | from         | prompt                       |
      | reason_plan_1 | perception_1 | it is definitely raining     |
      | reason_plan_1 | perception_2 | it is definitely NOT raining |
    And Action has replied exactly 2 times

  Scenario: Every Reason/Plan instance drafts for one percept
    Given a topology with 2 Perception and 2 Reason/Plan instances, and Short Term
    When "What is 2 plus 2?" is sent to Perception 1
    And every request has finished
    Then the percepts are exactly
      | topic     | text              |
      | percept.1 | What is 2 plus 2? |
    And the candidates are exactly
      | by            | from         | prompt            |
      | reason_plan_1 | perception_1 | What is 2 plus 2? |
      | reason_plan_2 | perception_1 | What is 2 plus 2? |
    And Short Term holds exactly "What is 2 plus 2?"
    And Action has replied exactly 1 times
    And the answer is "4"
    When the topology is told to quit
    Then all 6 components have quit cleanly, and no process is left

  Scenario: Short Term keeps only a recent window
    Given a topology with 1 Perception and 1 Reason/Plan instances, and Short Term
    When "one" is sent to Perception 1
    And "two" is sent to Perception 1
    And "three" is sent to Perception 1
    And every request has finished
    Then Short Term holds exactly "two | three"
