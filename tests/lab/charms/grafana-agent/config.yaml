options:
  speed:
    type: int
    default: 1
    description: Divides every duration in the scrape jobs and the rules, to shorten a test.
