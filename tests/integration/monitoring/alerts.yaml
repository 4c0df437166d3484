# For `promtool test rules`, beside the charm's rules as rules.yaml, scoped to the application dns.
# A sample a minute is the slowest scrape that the rules allow for. A series that ends with no
# `stale` is a machine that died.
rule_files: [rules.yaml]
evaluation_interval: 15s
tests:
  - name: an address is dark from minute 5 to 10, on two units, and alerts once
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/0",address="A",seen_from="holder"}
        values: 1x4 0x4 1x20
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="subnet"}
        values: 1x4 0x4 1x20
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/0",address="A"}
        values: 1x30
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/1",address="A"}
        values: 1x30
    promql_expr_test:
      - expr: &firing count by (alertname, address, juju_unit) (ALERTS{alertstate="firing"})
        eval_time: 7m
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="ServiceIPDown",address="A"}', value: 1}
      - expr: *firing
        eval_time: 10m

  - name: the holder's machine dies, and only a paused unit is left to see it
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 0x30
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/0",address="A",seen_from="holder"}
        values: 1x4
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/0",address="A"}
        values: 1x4
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="subnet"}
        values: 1x4 0x25
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/1",address="A"}
        values: 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ServiceIPDown",address="A"}', value: 1}

  - name: another application's answer for the same address hides nothing
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="holder"}
        values: 0x30
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/1",address="A"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="other",juju_unit="other/0",address="A",seen_from="holder"}
        values: 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ServiceIPDown",address="A"}', value: 1}

  - name: a pause darkens an address for a moment as it moves
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/0"}
        values: 1x4 0x25
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/0"}
        values: 0x4 1x25
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/0"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/0",address="A",seen_from="holder"}
        values: 1x4 stale
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/0",address="A",seen_from="subnet"}
        values: _x5 0 1x24
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="subnet"}
        values: 1x4 0 stale
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="holder"}
        values: _x6 1x24
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/0",address="A"}
        values: 1x30
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/1",address="A"}
        values: 1x30
    promql_expr_test:
      - &never
        expr: count_over_time(ALERTS{alertstate="firing"}[30m])
        eval_time: 30m

  - name: an address is new, or all its units are paused
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="subnet"}
        values: 0x30
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/1",address="A"}
        values: 0x30
    promql_expr_test:
      - *never

  - name: an address leaves the list just as it goes dark
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="subnet"}
        values: 1x4 0 stale
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/1",address="A"}
        values: 1x5 stale
    promql_expr_test:
      - *never

  - name: a unit on another subnet cannot reach an address
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/0",address="A",seen_from="holder"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="elsewhere"}
        values: 0x30
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/0",address="A"}
        values: 1x30
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/1",address="A"}
        values: 1x30
    promql_expr_test:
      - *never

  - name: one neighbour cannot reach an address that another can
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/0",address="A",seen_from="holder"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="subnet"}
        values: 0x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/2",address="A",seen_from="subnet"}
        values: 1x30
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/0",address="A"}
        values: 1x30
    promql_expr_test:
      - *never

  - name: only the holder reaches an address
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/0",address="A",seen_from="holder"}
        values: 1x30
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/1",address="A",seen_from="subnet"}
        values: 0x9 1x20
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/0",address="A"}
        values: 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ServiceIPUnreachable",address="A"}', value: 1}
      - expr: *firing
        eval_time: 10m

  - name: named is down from minute 5 to 10
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/0"}
        values: 1x4 0x4 1x20
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/0"}
        values: 0x30
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/0"}
        values: 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="NamedDown",juju_unit="dns/0"}', value: 1}
      - expr: *firing
        eval_time: 10m

  - name: a unit that is paused or seeding has no named and few zones
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/0"}
        values: 1x30
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/0"}
        values: 0x30
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/0"}
        values: 1x30
      - series: designate_bind_zones{juju_application="dns",juju_unit="dns/0"}
        values: 50x30
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 0x30
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_zones{juju_application="dns",juju_unit="dns/1"}
        values: 40x30
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/2"}
        values: 0x9 1x20
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/2"}
        values: 0x30
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/2"}
        values: 0x30
      - series: designate_bind_zones{juju_application="dns",juju_unit="dns/2"}
        values: 0x30
    promql_expr_test:
      - *never

  - name: named stops as its machine shuts down
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/0"}
        values: 1x4 0
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/0"}
        values: 0x5
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/0"}
        values: 1x5
    promql_expr_test:
      - *never

  - name: a unit lacks a zone until minute 20
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/0"}
        values: 1x30
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/0"}
        values: 0x30
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/0"}
        values: 1x30
      - series: designate_bind_zones{juju_application="dns",juju_unit="dns/0"}
        values: 50x30
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/1"}
        values: 0x30
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_zones{juju_application="dns",juju_unit="dns/1"}
        values: 49x19 50x10
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ZoneCountsDiffer",juju_unit="dns/1"}', value: 1}
      - expr: *firing
        eval_time: 20m

  - name: Designate adds zones all the time, and one unit is scraped later
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/0"}
        values: 1x30
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/0"}
        values: 0x30
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/0"}
        values: 1x30
      - series: designate_bind_zones{juju_application="dns",juju_unit="dns/0"}
        values: 0+100x30
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/1"}
        values: 0x30
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_zones{juju_application="dns",juju_unit="dns/1"}
        values: 50+100x30
    promql_expr_test:
      - *never

  - name: an exporter is down
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: up{juju_application="dns",juju_unit="dns/1",job="dns_bind"}
        values: 0x30
      - series: up{juju_application="dns",juju_unit="dns/1",job="dns_service"}
        values: 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ExporterDown",juju_unit="dns/1"}', value: 1}

  - name: every machine dies
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/0"}
        values: 1x4
      - series: designate_bind_paused{juju_application="dns",juju_unit="dns/0"}
        values: 0x4
      - series: designate_bind_seeded{juju_application="dns",juju_unit="dns/0"}
        values: 1x4
      - series: designate_bind_service_ip_answers{juju_application="dns",juju_unit="dns/0",address="A",seen_from="holder"}
        values: 1x4
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/0",address="A"}
        values: 1x4
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="NoUnitReports"}', value: 1}

  - name: a stranger answers for an address
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_fault{juju_application="dns",juju_unit="dns/1",address="A",cause="stranger"}
        values: 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="ServiceIPConflict",address="A"}', value: 1}

  - name: a scrape that is lost neither delays an alert nor ends it
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_vrrp_blocked{juju_application="dns",juju_unit="dns/1",peer="P"}
        values: 1 _ 1 1 _ 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m45s
        exp_samples:
          - {labels: '{alertname="VRRPBlocked",juju_unit="dns/1"}', value: 1}

  - name: a unit lacks zones
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_zones_lacking{juju_application="dns",juju_unit="dns/1"}
        values: 3x30
      - series: designate_bind_zones_expired{juju_application="dns",juju_unit="dns/1"}
        values: 0x30
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="ZonesNotServed",juju_unit="dns/1"}', value: 1}

  - name: the primaries are out of reach
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_zones_expiry_time{juju_application="dns",juju_unit="dns/1"}
        values: 40000x30
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="PrimariesUnreachable",juju_unit="dns/1"}', value: 1}

  - name: a unit stays blocked
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_blocked{juju_application="dns",juju_unit="dns/1",owner="dns/1",message="Why"}
        values: 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="StatusBlocked",juju_unit="dns/1"}', value: 1}

  - name: VRRP does not get through
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_vrrp_blocked{juju_application="dns",juju_unit="dns/1",peer="P"}
        values: 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="VRRPBlocked",juju_unit="dns/1"}', value: 1}

  - name: one unit's session is down and another has no BFD, while the address is delivered
    interval: 1m
    input_series:
      - series: designate_bind_named_answers{juju_application="dns",juju_unit="dns/1"}
        values: 1x30
      - series: designate_bind_service_ip_expected{juju_application="dns",juju_unit="dns/1",address="X"}
        values: 1x30
      - series: designate_bind_bgp_session_up{juju_application="dns",juju_unit="dns/0",router="R"}
        values: 0x30
      - series: designate_bind_anycast_announced{juju_application="dns",juju_unit="dns/0",address="X"}
        values: 0x30
      - series: designate_bind_anycast_unreached{juju_application="dns",juju_unit="dns/0",address="X"}
        values: 0x30
      - series: designate_bind_bgp_session_lacks_bfd{juju_application="dns",juju_unit="dns/1",router="R"}
        values: 1x30
      - series: designate_bind_anycast_announced{juju_application="dns",juju_unit="dns/1",address="X"}
        values: 1x30
      # After ten minutes, the router filters the route.
      - series: designate_bind_anycast_unreached{juju_application="dns",juju_unit="dns/1",address="X"}
        values: 0x9 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="BGPSessionDown",juju_unit="dns/0"}', value: 1}
          - {labels: '{alertname="BGPSessionWithoutBFD",juju_unit="dns/1"}', value: 1}
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="AnycastAddressDark",address="X"}', value: 1}
          - {labels: '{alertname="BGPSessionDown",juju_unit="dns/0"}', value: 1}
          - {labels: '{alertname="BGPSessionWithoutBFD",juju_unit="dns/1"}', value: 1}
