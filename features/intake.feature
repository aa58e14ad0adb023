Feature: Intake
  A folder of documents becomes a table. Safe answers are accepted, and a person
  settles the rest.

  Scenario: The sample receipts go from a folder to a reviewed CSV
    Given the receipts example with patterns, and a model that takes the first company and date and the last total
    When "batch inbox -o results.jsonl" is run
    Then it says "4 rows: 3 accepted, 1 to review."
    When the reviewer corrects the date of stationers.txt to "3 Mar 2025"
    And "export -o receipts.csv" is run
    Then receipts.csv holds exactly
      | id             | status    | company                    | date       | total |
      | bakery.txt     | accepted  | OAK STREET BAKERY LTD      | 05/03/2025 | 10.75 |
      | hardware.pdf   | accepted  | RIVERSIDE HARDWARE LIMITED | 18-02-2025 | 45.6  |
      | stationers.txt | corrected | Paper & Post Supplies Ltd  | 3 Mar 2025 | 23.13 |
      | taxi.png       | accepted  | NORTHGATE TAXIS LTD        | 21/02/2025 | 15.7  |
