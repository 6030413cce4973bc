# In each test the alert must fire for the job glovebox-bad, and not for glovebox-good.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="glovebox-bad"}', values: 0x30}
      - {series: 'up{job="glovebox-good"}', values: 1x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxDown", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_dependency_up{job="glovebox-bad",dependency="nats"}', values: 0x30}
      - {series: 'glovebox_dependency_up{job="glovebox-good",dependency="nats"}', values: 1x28 0 1}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxDependencyDown", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_ready{job="glovebox-bad"}', values: 0x30}
      - {series: 'glovebox_ready{job="glovebox-good"}', values: 0x30}
      - {series: 'glovebox_dependency_up{job="glovebox-good",dependency="nats"}', values: 0x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxStuck", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_calls_total{job="glovebox-bad",code="ok"}', values: 0+90x30}
      - {series: 'glovebox_calls_total{job="glovebox-good",code="ok"}', values: 0+90x30}
      - {series: 'glovebox_calls_total{job="glovebox-bad",code="unavailable"}', values: 0+10x30}
      - {series: 'glovebox_calls_total{job="glovebox-good",code="unavailable"}', values: 0+1x30}
      - {series: 'glovebox_calls_total{job="glovebox-good",code="not_found"}', values: 0+50x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxCallsFailing", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_database_wait_seconds_total{job="glovebox-bad"}', values: 0+120x30}
      - {series: 'glovebox_database_wait_seconds_total{job="glovebox-good"}', values: 0+6x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxDatabasePoolBusy", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'process_open_fds{job="glovebox-bad"}', values: 900x30}
      - {series: 'process_open_fds{job="glovebox-good"}', values: 100x30}
      - {series: 'process_max_fds{job="glovebox-bad"}', values: 1000x30}
      - {series: 'process_max_fds{job="glovebox-good"}', values: 1000x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxDescriptorsLow", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_nats_peers{job="glovebox-bad"}', values: 2x5 1x25}
      - {series: 'glovebox_nats_peers{job="glovebox-good"}', values: 0x5 2x25}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxNATSMemberMissing", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_certificate_expiry_timestamp_seconds{job="glovebox-bad",service="api"}', values: 864000x30}
      - {series: 'glovebox_certificate_expiry_timestamp_seconds{job="glovebox-good",service="api"}', values: 8640000x30}
      - {series: 'glovebox_certificate_expiry_timestamp_seconds{job="glovebox-good",service="egress"}', values: 86400x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxCertificateExpiring", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_certificate_expiry_timestamp_seconds{job="glovebox-bad",service="hostagent"}', values: 7200x30}
      - {series: 'glovebox_certificate_expiry_timestamp_seconds{job="glovebox-good",service="hostagent"}', values: 86400x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxHostCertificateExpiring", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_hosts{job="glovebox-bad",state="open",tenancy="any"}', values: 0x30}
      - {series: 'glovebox_hosts{job="glovebox-good",state="open",tenancy="any"}', values: 0x30}
      - {series: 'glovebox_hosts{job="glovebox-bad",state="open",tenancy="shared"}', values: 0x30}
      - {series: 'glovebox_hosts{job="glovebox-good",state="open",tenancy="shared"}', values: 1x30}
      - {series: 'glovebox_hosts{job="glovebox-bad",state="cordoned",tenancy="any"}', values: 2x30}
      - {series: 'glovebox_hosts{job="glovebox-good",state="cordoned",tenancy="any"}', values: 0x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxNoHosts", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_hosts_lost_total{job="glovebox-bad"}', values: 0x25 1x4}
      - {series: 'glovebox_hosts_lost_total{job="glovebox-good"}', values: 1x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxHostLost", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_capacity_free_bytes{job="glovebox-bad",tenancy="shared"}', values: 10x30}
      - {series: 'glovebox_capacity_free_bytes{job="glovebox-good",tenancy="shared"}', values: 50x30}
      - {series: 'glovebox_capacity_bytes{job="glovebox-bad",tenancy="shared"}', values: 100x30}
      - {series: 'glovebox_capacity_bytes{job="glovebox-good",tenancy="shared"}', values: 100x30}
      - {series: 'glovebox_capacity_free_bytes{job="glovebox-bad",tenancy="dedicated"}', values: 900x30}
      - {series: 'glovebox_capacity_free_bytes{job="glovebox-good",tenancy="dedicated"}', values: 0x30}
      - {series: 'glovebox_capacity_bytes{job="glovebox-bad",tenancy="dedicated"}', values: 900x30}
      - {series: 'glovebox_capacity_bytes{job="glovebox-good",tenancy="dedicated"}', values: 900x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxCapacityLow", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_calls_total{job="glovebox-bad",procedure="glovebox.scheduler.v1.SchedulerService/Place",code="resource_exhausted"}', values: 0+1x30}
      - {series: 'glovebox_calls_total{job="glovebox-good",procedure="glovebox.scheduler.v1.SchedulerService/Place",code="resource_exhausted"}', values: 7x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxPlacementsRefused", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_sandbox_start_seconds_count{job="glovebox-bad",start="failed"}', values: 0+5x30}
      - {series: 'glovebox_sandbox_start_seconds_count{job="glovebox-good",start="failed"}', values: 0+1x30}
      - {series: 'glovebox_sandbox_start_seconds_count{job="glovebox-bad",start="warm"}', values: 0+5x30}
      - {series: 'glovebox_sandbox_start_seconds_count{job="glovebox-good",start="warm"}', values: 0+50x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxStartsFailing", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_sandbox_start_seconds_bucket{job="glovebox-bad",start="cold",le="2.5"}', values: 0+5x30}
      - {series: 'glovebox_sandbox_start_seconds_bucket{job="glovebox-good",start="cold",le="2.5"}', values: 0+10x30}
      - {series: 'glovebox_sandbox_start_seconds_bucket{job="glovebox-bad",start="cold",le="10"}', values: 0+10x30}
      - {series: 'glovebox_sandbox_start_seconds_bucket{job="glovebox-good",start="cold",le="10"}', values: 0+10x30}
      - {series: 'glovebox_sandbox_start_seconds_bucket{job="glovebox-bad",start="cold",le="+Inf"}', values: 0+10x30}
      - {series: 'glovebox_sandbox_start_seconds_bucket{job="glovebox-good",start="cold",le="+Inf"}', values: 0+10x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxStartsSlow", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_runs_total{job="glovebox-bad",ending="lost"}', values: 0x25 3x4}
      - {series: 'glovebox_runs_total{job="glovebox-good",ending="lost"}', values: 3x30}
      - {series: 'glovebox_runs_total{job="glovebox-good",ending="exited"}', values: 0+9x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxRunsLost", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_outbox_age_seconds{job="glovebox-bad",waits_for="ledger"}', values: 0+60x30}
      - {series: 'glovebox_outbox_age_seconds{job="glovebox-good",waits_for="ledger"}', values: 2x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxOutboxStuck", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_spool_bytes{job="glovebox-bad"}', values: 600x30}
      - {series: 'glovebox_spool_bytes{job="glovebox-good"}', values: 1x30}
      - {series: 'glovebox_spool_limit_bytes{job="glovebox-bad"}', values: 1000x30}
      - {series: 'glovebox_spool_limit_bytes{job="glovebox-good"}', values: 1000x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxSpoolFilling", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_ledger_set_aside_events{job="glovebox-bad"}', values: 4x25 5x4}
      - {series: 'glovebox_ledger_set_aside_events{job="glovebox-good"}', values: 4x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxEventsSetAside", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_approvals_age_seconds{job="glovebox-bad"}', values: 0x15 0+60x14}
      - {series: 'glovebox_approvals_age_seconds{job="glovebox-good"}', values: 30x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="GloveboxApprovalsWaiting", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'glovebox_hosts{job="glovebox-bad",state="open",tenancy="shared"}', values: 2x5 0x25}
      - {series: 'glovebox_hosts{job="glovebox-good",state="open",tenancy="shared"}', values: 0x30}
      - {series: 'glovebox_hosts{job="glovebox-bad",state="open",tenancy="dedicated"}', values: 1x30}
      - {series: 'glovebox_hosts{job="glovebox-good",state="open",tenancy="dedicated"}', values: 1x30}
      - {series: 'glovebox_nats_peers{job="glovebox-bad"}', values: 1x30}
      - {series: 'glovebox_nats_peers{job="glovebox-good"}', values: 0x30}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname=~"GloveboxNoHosts|GloveboxNATSMemberMissing", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="glovebox-bad"}', value: 2}]
