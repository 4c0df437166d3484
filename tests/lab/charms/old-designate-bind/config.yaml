options:
  allowed_nets: {type: string, default: "", description: Pasted into allow-query.}
  allowed_recursion_nets: {type: string, default: "", description: Pasted into allow-recursion.}
  allow_transfer_nets: {type: string, description: Pasted into allow-transfer.}
  forwarders: {type: string, default: "", description: Pasted into forwarders.}
  recursion: {type: boolean, default: false, description: Turns recursion on.}
  disable-dnssec-validation: {type: boolean, default: false, description: Turns validation off.}
  service_ips: {type: string, default: "", description: Addresses for hacluster to place.}
  debug: {type: boolean, default: false, description: Has named log at debug level.}
  verbose: {type: boolean, default: false, description: No effect.}
  use-syslog: {type: boolean, default: false, description: No effect.}
  use-internal-endpoints: {type: boolean, default: false, description: No effect.}
  ssl_cert: {type: string, description: No effect.}
  ssl_key: {type: string, description: No effect.}
  ssl_ca: {type: string, description: No effect.}
