name: designate
summary: The real Designate, on one host
description: |
  A stand-in for OpenStack's designate charm, with its own RabbitMQ and MariaDB.
  The API is on port 9001 and asks for no credentials.
requires:
  dns-backend:
    interface: bind-rndc
