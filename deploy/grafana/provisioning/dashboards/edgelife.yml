apiVersion: 1
providers:
  - name: edgelife
    folder: edgelife
    type: file
    options: {path: /etc/grafana/dashboards}
