Feature: Learning a job
  A job starts from the names of its labels, learns from a person's answers, and lets
  the rest go through unseen once a random audit has shown the error bound.

  Scenario: A sheet of messages reaches an audited export, though the Learner is killed
    Given a job with no model that sorts messages, with an error of at most 15%
    And 150 messages are queued
    When the reviewer answers the first rows that are asked about
    And the Learner is killed
    And the reviewer answers until nothing more is needed
    Then one audit is certified
    And the export has every right label, and each row that nobody saw is accepted on that audit
