# Grafana fills in the variables from its own environment.
apiVersion: 1
datasources:
  - name: Tare
    uid: tare
    type: grafana-postgresql-datasource
    access: proxy
    url: $TARE_GRAFANA_DATABASE_ADDRESS
    user: grafana
    jsonData:
      database: $TARE_GRAFANA_DATABASE
      sslmode: $TARE_GRAFANA_SSLMODE
      postgresVersion: 1500
      maxOpenConns: 10
    secureJsonData:
      password: $TARE_GRAFANA_PASSWORD
