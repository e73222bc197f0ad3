apiVersion: 1
providers:
  - name: crosscurrent
    type: file
    options: { path: /etc/grafana/dashboards }
