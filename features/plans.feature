Feature: Plans are written before acting, revised in place, and safe across crashes

  Scenario: A sum is planned, carried out and verified against the books
    Given the example "invoices"
    And a model that plans "120 + 340 + 90" and then "${a} * 10%"
    When I ask "add invoices 120 and 340 and 90 then take 10 percent of the total"
    Then the answer is 55, and it is verified
    And the plan was on record before its 2 tool calls, each of which is one step

  Scenario: The books refute a wrong plan
    Given the example "invoices"
    And a model that plans "120 + 340" and then "${a} * 10%"
    When I ask "add invoices 120 and 340 and 90 then take 10 percent of the total"
    Then the request fails, since "the books give another figure"

  Scenario: A surprise revises only the affected part of a migration
    Given a migration whose third step meets a field that the new API omits
    And two voices that repair it alike, and one that would redo a finished step
    When the migration is run
    Then the observation has gone through Perception, and three repairs have competed
    And the plan reads
      | step | state   | goal                                        |
      | 1    | done    | list the callers of the old client          |
      | 2    | done    | check that the new API has the fields in use |
      | 3    | revised | port the callers                            |
      | 3a   | done    | tell the API's owner about the missing field |
      | 3b   | blocked | port the remaining callers                  |
      | 4    | pending | remove the old client                       |
    And explain shows the observation and the trigger
    And the tools have run exactly "list, check, port, tell"
    When the operator agrees to drop the field
    Then the tools have run exactly "list, check, port, tell, port with drop the field, remove"

  Scenario: The runbook archives large logs and restarts a service, across a kill of every process
    Given the example "runbook"
    And its scratch folder with two large logs and a small one
    When the runbook is run
    Then it waits for approval to archive "logs/access.log, logs/error.log"
    When every process is killed
    And the operator approves, and every process is killed again once the service is being started
    Then after a restart the runbook is verified
    And each large log is archived once, the small one is left, and the service answers
