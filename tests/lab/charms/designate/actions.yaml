pause:
  description: Stops Designate's services, mdns among them.
resume:
  description: Starts them, and returns when they answer.
add-zones:
  description: |
    Makes the zones PREFIX0.test. and up, each with www at 203.0.113.1, much faster than the API.
    Zones that exist are kept, and added to any target that lacks them.
  params:
    count: {type: integer}
    prefix: {type: string, default: z}
    wait:
      type: boolean
      default: true
      description: Return only when every target answers for every zone.
  required: [count]
