global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# To have the alerts sent to someone, name an Alertmanager of yours:
# alerting:
#   alertmanagers:
#     - static_configs: [{ targets: ["alertmanager.example.org:9093"] }]

scrape_configs:
  - job_name: tamiz
    # A service's name has an address for each of its containers, so every worker is found. That of
    # a profile that is off has none, and is no fault.
    dns_sd_configs:
      - names: [capture, worker, archive, intake, dashboard, api, notify]
        type: A
        port: 9700
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
