# An example for one cell. With `glovebox up`, its --metrics-listen is the only target.
global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: glovebox
    static_configs:
      - targets:
          - api-1.corp.example:9580
          - scheduler-1.corp.example:9581
          - host-1.corp.example:9582
          - host-1.corp.example:9583
          - gate-1.corp.example:9584
          - ledger-1.corp.example:9585
          - nats-1.corp.example:9586
          - tools-1.corp.example:9590
