# A simulated shop on Kafka and PostgreSQL, watched by Prometheus and Grafana.
# It needs three secrets in .env; docs/deployment.md shows how to make them.
name: edgelife

x-container: &container
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-probe: &probe
  interval: 15s
  timeout: 10s
  start_period: 2m

x-image: &image
  <<: *container
  build: {context: ., dockerfile: deploy/Dockerfile}
  read_only: true
  tmpfs: [/tmp]

# A folder, not a file: editors replace a file, and a service follows machines added to it.
x-plants: &plants ./deploy/plants:/etc/edgelife:ro

x-service: &service
  <<: *image
  volumes: [*plants]
  depends_on:
    kafka: {condition: service_healthy}
  stop_grace_period: 30s
  healthcheck:
    <<: *probe
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9410/readyz')"]

x-database-password: &database-password ${EDGELIFE_DATABASE_PASSWORD:?see docs/deployment.md}

services:
  daq:
    <<: *service
    command: [edgelife, run, /etc/edgelife/shop.yaml, --stages, daq]
    volumes: [*plants, "spool:/var/lib/edgelife/state"]
    depends_on: {} # it spools until the broker is there

  features:
    <<: *service
    command: [edgelife, run, /etc/edgelife/shop.yaml, --stages, features]
    volumes: [*plants, "compiled:/var/cache/edgelife"]

  inference:
    <<: *service
    command: [edgelife, run, /etc/edgelife/shop.yaml, --stages, inference]
    volumes: [*plants, "models:/var/lib/edgelife/models:ro"]
    depends_on:
      kafka: {condition: service_healthy}
      models: {condition: service_completed_successfully}

  rul:
    <<: *service
    command: [edgelife, run, /etc/edgelife/shop.yaml, --stages, rul]

  history:
    <<: *service
    command: [edgelife, run, /etc/edgelife/shop.yaml, --stages, history]
    environment:
      EDGELIFE_DATABASE_PASSWORD: *database-password
    depends_on: &broker-and-database
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}

  fleet:
    <<: *service
    command: [edgelife, run, /etc/edgelife/shop.yaml, --stages, fleet]
    environment:
      EDGELIFE_DATABASE_PASSWORD: *database-password
      EDGELIFE_OPERATOR_TOKEN: ${EDGELIFE_OPERATOR_TOKEN:?see docs/deployment.md}
    depends_on: *broker-and-database
    ports: ["127.0.0.1:8400:8400"]

  # Publishes the demo's models, which are valid for the simulator only, if the registry lacks them.
  models:
    <<: *image
    restart: "no"
    command:
      - sh
      - -ec
      - |
        for name in lathe mill; do
          test -d /var/lib/edgelife/models/$$name/decisions || edgelife models publish \
            /var/lib/edgelife/models $$name /srv/bundles/$$name.bundle --promote --by compose
        done
    volumes:
      - *plants
      - ./services/cli/edgelife_cli/demo_shop:/srv/bundles:ro
      - models:/var/lib/edgelife/models

  kafka:
    <<: *container
    image: apache/kafka:4.1.2
    user: appuser
    environment:
      KAFKA_HEAP_OPTS: -Xmx512m
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 3
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 3
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    stop_grace_period: 1m
    healthcheck:
      <<: *probe
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"] # Kafka's own tools would start a JVM each time

  postgres:
    <<: *container
    image: postgres:17.11-alpine
    user: postgres
    environment:
      POSTGRES_USER: edgelife
      POSTGRES_PASSWORD: *database-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *probe
      test: [CMD, pg_isready, --host=127.0.0.1, --username=edgelife]

  prometheus:
    <<: *container
    image: prom/prometheus:v3.5.2
    user: nobody
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --web.listen-address=0.0.0.0:9090
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *container
    image: grafana/grafana:12.3.3
    user: "472"
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?see docs/deployment.md}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/plant.json
      # Unless told not to, Grafana or its pages reach the internet for each of these.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PLUGIN_ADMIN_ENABLED: "false"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]

volumes:
  spool:
  compiled:
  models:
  kafka:
  postgres:
  prometheus:
  grafana:
