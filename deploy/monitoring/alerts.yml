# Alert rules for Prometheus. Each cell is one job, whose name begins with glovebox.
groups:
  - name: glovebox-services
    rules:
      - alert: GloveboxDown
        expr: up{job=~"glovebox.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} does not answer scrapes.'
          action: Check the machine, then the log of its glovebox unit. Start the service if it has stopped.
      - alert: GloveboxDependencyDown
        expr: glovebox_dependency_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.service }} on {{ $labels.instance }} fails its check of {{ $labels.dependency }}.'
          action: Find "a dependency fails its check" in its log for the cause. If every replica says so, mend the dependency, else this machine or its network.
      - alert: GloveboxStuck
        expr: glovebox_ready == 0 unless on (job, instance, service) glovebox_dependency_up
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.service }} on {{ $labels.instance }} has been starting or stopping for 15 minutes.'
          action: Read its log. A start waits for the database, NATS and migrations, and a host's for its lease and templates.
      - alert: GloveboxCallsFailing
        expr: |-
          sum by (job, service) (rate(glovebox_calls_total{code=~"unknown|internal|unavailable|data_loss"}[5m]))
            / sum by (job, service) (rate(glovebox_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: More than 5% of the calls to {{ $labels.service }} fail through no fault of the caller.
          action: Find the procedure on the dashboard, then "a call failed" in that service's log.
      - alert: GloveboxDatabasePoolBusy
        expr: rate(glovebox_database_wait_seconds_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls to {{ $labels.service }} on {{ $labels.instance }} queue for database connections.
          action: Look for slow statements or locks in PostgreSQL. If it has room, raise pool_max_conns in the database URL.
      - alert: GloveboxDescriptorsLow
        expr: process_open_fds{job=~"glovebox.*"} / process_max_fds > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.service }} on {{ $labels.instance }} has used 80% of its file descriptors.'
          action: Raise LimitNOFILE in its unit and restart it. Drain a host first.
      - alert: GloveboxNATSMemberMissing
        expr: glovebox_nats_peers < max_over_time(glovebox_nats_peers[1d]) or glovebox_nats_peers == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: NATS on {{ $labels.instance }} has lost a member of its cluster.
          action: Bring the member back before another fails. Two of three must run.
      - alert: GloveboxCertificateExpiring
        expr: glovebox_certificate_expiry_timestamp_seconds{service!~"hostagent|egress"} - time() < 21 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.certificate }} certificate of {{ $labels.service }} on {{ $labels.instance }} ends within 21 days.
          action: For peer, run `glovebox cluster renew` and copy the folders out. For public, replace --tls-cert. Then restart one replica at a time.
  - name: glovebox-hosts
    rules:
      - alert: GloveboxHostCertificateExpiring
        expr: glovebox_certificate_expiry_timestamp_seconds{service=~"hostagent|egress"} - time() < 4 * 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The certificate of {{ $labels.service }} on {{ $labels.instance }} ends within 4 hours.
          action: Find why it is not renewed in its log. Once it has ended, the host must join again with a new token.
      - alert: GloveboxNoHosts
        expr: |-
          sum by (job) (glovebox_hosts{state="open"}) == 0
            or sum by (job) (glovebox_hosts{state="open", tenancy!="dedicated"}) == 0
              and sum by (job) (max_over_time(glovebox_hosts{tenancy!="dedicated"}[1d])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No host of {{ $labels.job }} takes sandboxes, or none but for trust strict.
          action: Run `glovebox host list`. Uncordon a host, or check the host agents and their way to NATS.
      - alert: GloveboxHostLost
        expr: sum by (job) (increase(glovebox_hosts_lost_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A host of {{ $labels.job }} was declared lost, and its sandboxes with it.
          action: Find its name in the API's log. Mend the machine, or replace it and run `glovebox host remove`.
      - alert: GloveboxCapacityLow
        expr: |-
          sum by (job) (glovebox_capacity_free_bytes{tenancy!="dedicated"})
            / sum by (job) (glovebox_capacity_bytes{tenancy!="dedicated"}) < 0.15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Less than 15% of the shared capacity of {{ $labels.job }} is free.
          action: Add hosts, or raise the host group's largest size.
      - alert: GloveboxPlacementsRefused
        expr: sum by (job) (rate(glovebox_calls_total{procedure="glovebox.scheduler.v1.SchedulerService/Place", code="resource_exhausted"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The scheduler of {{ $labels.job }} keeps refusing sandboxes for want of room.
          action: See which queue waits on the dashboard. Add shared hosts, or dedicated ones for strict.
      - alert: GloveboxStartsFailing
        expr: |-
          sum by (job, instance) (rate(glovebox_sandbox_start_seconds_count{start="failed"}[5m]))
            / sum by (job, instance) (rate(glovebox_sandbox_start_seconds_count[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A quarter of the sandboxes on {{ $labels.instance }} fail to start.
          action: Read the host agent's log, and run `glovebox doctor` there. Cordon the host meanwhile.
      - alert: GloveboxStartsSlow
        expr: histogram_quantile(0.9, sum by (job, isolation, le) (rate(glovebox_sandbox_start_seconds_bucket{start=~"warm|cold"}[5m]))) > 2.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A tenth of the {{ $labels.isolation }} sandboxes take more than 2.5 s to start.
          action: If few starts are warm, raise --pool-min and --pool-max. Else look at the hosts' CPU, and at fetches of templates.
      - alert: GloveboxRunsLost
        expr: sum by (job) (increase(glovebox_runs_total{ending="lost"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Runs of {{ $labels.job }} have ended lost.
          action: Look for a host that was stopped without a drain, crashed or was cut off.
  - name: glovebox-records
    rules:
      - alert: GloveboxOutboxStuck
        expr: max by (job, service, waits_for) (glovebox_outbox_age_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Events of {{ $labels.service }} have waited for {{ $labels.waits_for }} for 10 minutes.
          action: Bring that back. The events are kept, but budgets wait for the ledger, and watchers and webhooks for NATS.
      - alert: GloveboxSpoolFilling
        expr: glovebox_spool_bytes / glovebox_spool_limit_bytes > 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The spool of {{ $labels.instance }} is half full. A full one refuses new work.
          action: 'Restore the host''s way to the ledger through NATS. Never delete the spool: it holds audit events.'
      - alert: GloveboxEventsSetAside
        expr: max by (job) (delta(glovebox_ledger_set_aside_events[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The ledger of {{ $labels.job }} has set events aside.
          action: Run `glovebox audit status` for the source and the reason. Check that host's clock, and distrust a host that reports another's sandboxes.
      - alert: GloveboxApprovalsWaiting
        expr: max by (job) (glovebox_approvals_age_seconds) > 600
        labels: {severity: info}
        annotations:
          summary: An approval in {{ $labels.job }} has waited for 10 minutes. One that lapses is denied.
          action: Check that the tenants' webhooks reach their approvers.
