# A machine that dies marks nothing stale, so Prometheus would believe its last sample for five
# minutes. Hence `last_over_time`, always over less time than the rule's `for`. A collector
# may scrape only once a minute, whatever we ask, so each window has room for two samples.
groups:
  - name: service
    rules:
      - alert: ServiceIPDown
        expr: |
          max by (juju_application, address) (
            last_over_time(designate_bind_service_ip_answers{%%juju_topology%%}[150s])
          ) == 0
          and on (address)
          last_over_time(designate_bind_service_ip_expected{%%juju_topology%%}[150s]) == 1
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: Service IP {{ $labels.address }} does not answer
          description: >-
            No unit of {{ $labels.juju_application }} gets a DNS answer from {{ $labels.address }}.
            Run the show-service-ips action on a live unit to find its holder, and do what that
            unit's status says. If its machine is dead, start it, or run the evacuate action on a
            live unit.

      # The holder's own query never leaves its machine, so it proves nothing of the network.
      - alert: ServiceIPUnreachable
        expr: |
          max by (juju_application, address) (
            last_over_time(designate_bind_service_ip_answers{%%juju_topology%%,seen_from!="holder"}[150s])
          ) == 0
          and on (address)
          last_over_time(designate_bind_service_ip_answers{%%juju_topology%%,seen_from="subnet"}[150s])
          and on (address)
          last_over_time(designate_bind_service_ip_answers{%%juju_topology%%,seen_from="holder"}[150s]) == 1
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: Service IP {{ $labels.address }} answers only on its own machine
          description: >-
            The unit of {{ $labels.juju_application }} that holds {{ $labels.address }} gets an
            answer from it, and the others on its subnet get none. Check that firewalls pass UDP
            and TCP port 53 and, on OpenStack, that the port has the allowed address pairs that
            the show-service-ips action lists.

      - alert: NamedDown
        expr: |
          last_over_time(designate_bind_named_answers{%%juju_topology%%}[150s]) == 0
          and designate_bind_paused{%%juju_topology%%} == 0
          and designate_bind_seeded{%%juju_topology%%} == 1
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: named does not answer on {{ $labels.juju_unit }}
          description: >-
            The unit is not paused, yet it serves no zone and takes no change from Designate.
            Read `journalctl -u named` on it, and then run
            `juju run {{ $labels.juju_unit }} restart-services`.

      # Units are scraped at different moments, so while Designate is busy their counts never
      # agree. Hence a unit's highest recent count against the others' lowest.
      - alert: ZoneCountsDiffer
        expr: |
          (
            max_over_time(designate_bind_zones{%%juju_topology%%}[5m])
            and designate_bind_named_answers{%%juju_topology%%} == 1
            and designate_bind_seeded{%%juju_topology%%} == 1
          ) < on () group_left () max(
            min_over_time(designate_bind_zones{%%juju_topology%%}[5m])
            and designate_bind_named_answers{%%juju_topology%%} == 1
            and designate_bind_seeded{%%juju_topology%%} == 1
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.juju_unit }} has fewer zones than another unit"
          description: >-
            It has {{ $value }} zones, so clients get different answers from different addresses.
            Run the sync-zones action on this unit. If another unit has kept a deleted zone, run
            it there with prune=true.

      - alert: ServiceIPConflict
        expr: |
          max by (juju_application, address) (
            last_over_time(designate_bind_service_ip_fault{%%juju_topology%%,cause="stranger"}[150s])
          )
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: Another host answers for service IP {{ $labels.address }}
          description: >-
            Some clients reach that host and not the name server. `juju status` gives its MAC.
            Free the address, or change service-ips.

      - alert: VRRPBlocked
        expr: last_over_time(designate_bind_vrrp_blocked{%%juju_topology%%}[150s])
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.juju_unit }} gets no VRRP from {{ $labels.peer }}"
          description: >-
            Both machines are up, and both may hold the same service IPs. Let IP protocol 112 pass
            between the units. The show-service-ips action prints the security group's rule.

      - alert: ZonesNotServed
        expr: |
          last_over_time(designate_bind_zones_lacking{%%juju_topology%%}[150s])
          + last_over_time(designate_bind_zones_expired{%%juju_topology%%}[150s]) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.juju_unit }} does not serve {{ $value }} zones"
          description: >-
            The unit's status names one. If a peer has them, run the sync-zones action on this
            unit. If they have expired everywhere, check Designate and its port 5354.

      - alert: PrimariesUnreachable
        expr: last_over_time(designate_bind_zones_expiry_time{%%juju_topology%%}[150s]) - time()
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: Zones on {{ $labels.juju_unit }} expire in {{ $value | humanizeDuration }}
          description: >-
            The unit has not reached their primaries for several refresh intervals. Check
            Designate and its port 5354.

      - alert: StatusBlocked
        expr: last_over_time(designate_bind_blocked{%%juju_topology%%}[150s])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.owner }} is blocked"
          description: "{{ $labels.message }}"

      - alert: ExporterDown
        expr: last_over_time(up{%%juju_topology%%,job=~".+_(service|bind)"}[3m]) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An exporter does not answer on {{ $labels.juju_unit }}
          description: >-
            The job {{ $labels.job }} cannot be scraped, so a fault on this unit may go unseen.
            Read the journals of designate-bind-metrics and prometheus-bind-exporter on it, and
            restart the one that has failed.

      - alert: NoUnitReports
        expr: absent_over_time(designate_bind_named_answers{%%juju_topology%%}[150s])
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No unit of {{ $labels.juju_application }} sends metrics
          description: >-
            Every machine may be dead, and no other alert can tell. Ask a service IP with dig. If
            it answers, look at the agent in `juju status`, and at its route to Prometheus.

      # In bgp mode each unit answers its own queries, so only these tell of the routers.
      - alert: AnycastAddressDark
        expr: |
          max by (juju_application, address) (
            last_over_time(designate_bind_anycast_announced{%%juju_topology%%}[150s])
            - last_over_time(designate_bind_anycast_unreached{%%juju_topology%%}[150s])
          ) < 1
          and on (address)
          last_over_time(designate_bind_service_ip_expected{%%juju_topology%%}[150s]) == 1
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: The routers do not deliver service IP {{ $labels.address }}
          description: >-
            No unit of {{ $labels.juju_application }} announces {{ $labels.address }}, or the
            routers refuse the route. Run the show-service-ips action, and compare its sessions
            and routers with the routers' configuration.

      - alert: BGPSessionDown
        expr: last_over_time(designate_bind_bgp_session_up{%%juju_topology%%}[150s]) == 0
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: BGP from {{ $labels.juju_unit }} to {{ $labels.router }} is down
          description: The unit's status and the show-service-ips action say why.

      - alert: BGPSessionWithoutBFD
        expr: last_over_time(designate_bind_bgp_session_lacks_bfd{%%juju_topology%%}[150s]) == 1
        for: 3m
        labels:
          severity: info
        annotations:
          summary: BGP from {{ $labels.juju_unit }} to {{ $labels.router }} has no BFD
          description: >-
            If this machine dies, its share of the queries is lost for 9 s. Turn BFD on in the
            router, and let UDP port 3784 pass.
