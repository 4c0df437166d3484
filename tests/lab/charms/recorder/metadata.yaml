name: recorder
summary: Notes each hook that it runs, for the lab's own tests.
description: Test equipment.
peers:
  peers: recorder-peers
provides:
  side: sidecar
extra-bindings:
  front:
