name: sidecar
summary: A subordinate with hooks/ and no dispatch, for the lab's own tests.
description: Test equipment.
subordinate: true
requires:
  side:
    interface: sidecar
    scope: container
