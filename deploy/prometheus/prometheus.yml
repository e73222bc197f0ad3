global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: crosscurrent
    authorization:
      credentials_file: /run/secrets/metrics_token
    static_configs:
      - targets: ["ray-head:9464"]
