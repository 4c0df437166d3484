name: primary
summary: A primary name server that treats its backends as Designate does
description: |
  named on port 5354, in place of Designate's mdns, and `zone`, in place of its worker.
  It needs a small part of the processor time that Designate needs.
requires:
  dns-backend:
    interface: bind-rndc
