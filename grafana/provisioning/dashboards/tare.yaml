apiVersion: 1
providers:
  - name: tare
    folder: Tare
    type: file
    options:
      path: /etc/tare/dashboards
