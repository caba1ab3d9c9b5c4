global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: edgelife
    # Compose's DNS answers a service's name with the address of each of its replicas.
    dns_sd_configs:
      - names: [daq, features, inference, rul, fleet, history]
        type: A
        port: 9410
        refresh_interval: 15s
