echo:
  description: Give the text back.
  params:
    text:
      type: string
      default: hello
  additionalProperties: false
