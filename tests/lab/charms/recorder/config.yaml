options:
  script:
    type: string
    default: ""
    description: Shell commands that config-changed runs.
  count:
    type: int
    description: An option with a type and no default.
