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
      - targets: ["ray-head:9465", "ray-head:9466", "ray-head:9467"]
        labels: { port: spare }  # for further jobs
