"""The endpoints in metadata.yaml."""

PEERS = "cluster"
FRONTEND = "dns-frontend"
BACKEND = "dns-backend"
HA = "ha"
MONITORING = "cos-agent"

RELATIONS = (PEERS, BACKEND, HA, MONITORING)
