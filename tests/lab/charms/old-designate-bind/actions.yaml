pause:
  description: Stops, disables and masks named.
resume:
  description: Unmasks, enables and starts named.
restart-services:
  description: Stops and starts named.
