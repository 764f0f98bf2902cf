# Tare, its database and Grafana on a laptop. It has no access to Kubernetes, so it only recommends.
#   TARE_PROMETHEUS_URL=http://host.docker.internal:9090 docker compose -f deploy/compose.yaml up --build
# The default passwords are fit only for ports on loopback. The database takes its own at its first start.
name: tare

services:
  database:
    image: timescale/timescaledb:2.28.2-pg17-oss
    environment:
      POSTGRES_DB: tare
      POSTGRES_USER: tare
      POSTGRES_PASSWORD: ${TARE_POSTGRES_PASSWORD:-tare}
      TARE_GRAFANA_PASSWORD: ${TARE_GRAFANA_PASSWORD:-grafana}
      TIMESCALEDB_TELEMETRY: "off"
    shm_size: 256m
    ports:
      - 127.0.0.1:${TARE_POSTGRES_PORT:-5432}:5432
    volumes:
      - database:/var/lib/postgresql/data
      - ../grafana/login.sql:/docker-entrypoint-initdb.d/100_grafana.sql:ro
    healthcheck:
      # Over TCP, because the server that runs the first start's scripts listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tare]
      interval: 2s
      retries: 60
    restart: unless-stopped

  tare:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [run]
    environment:
      TARE_PROMETHEUS_URL: ${TARE_PROMETHEUS_URL:?set it to the address of Prometheus, as a container reaches it}
      TARE_LABELS: ${TARE_LABELS:-team}
      TARE_DATABASE_URL: postgres://tare@database/tare?sslmode=disable
      PGPASSWORD: ${TARE_POSTGRES_PASSWORD:-tare}
    extra_hosts:
      - host.docker.internal:host-gateway
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.3.1
    environment:
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/tare/dashboards/tare-savings.json
      TARE_GRAFANA_DATABASE_ADDRESS: database:5432
      TARE_GRAFANA_DATABASE: tare
      TARE_GRAFANA_SSLMODE: disable
      TARE_GRAFANA_PASSWORD: ${TARE_GRAFANA_PASSWORD:-grafana}
    ports:
      - 127.0.0.1:${TARE_GRAFANA_PORT:-3000}:3000
    volumes:
      - grafana:/var/lib/grafana
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/dashboards:/etc/tare/dashboards:ro
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

volumes:
  database:
  grafana:
