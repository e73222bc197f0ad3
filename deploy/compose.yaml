# One machine, every part. docs/operations.md says how to make the secrets and send documents.
# Ports are published on loopback only, and each wants a password or a token.
name: crosscurrent

x-crosscurrent: &crosscurrent
  image: crosscurrent
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped

x-ray-token: &ray-token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in deploy/.env}

x-ray-node: &ray-node
  <<: *crosscurrent
  shm_size: 1gb
  environment:
    <<: *ray-token
    KAFKA_PASSWORD: ${KAFKA_PASSWORD:?set it in deploy/.env}
    CROSSCURRENT_METRICS_TOKEN: ${CROSSCURRENT_METRICS_TOKEN:?set it in deploy/.env}

services:
  kafka:
    image: &kafka apache/kafka:4.0.0
    restart: unless-stopped
    ports: ["127.0.0.1:9094:9094"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: LOCAL
      # The two listeners with no password cannot be reached from outside the container.
      KAFKA_LISTENERS: LOCAL://127.0.0.1:9091,CONTROLLER://127.0.0.1:9093,NETWORK://:9092,HOST://:9094
      KAFKA_ADVERTISED_LISTENERS: LOCAL://127.0.0.1:9091,NETWORK://kafka:9092,HOST://127.0.0.1:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: LOCAL:PLAINTEXT,CONTROLLER:PLAINTEXT,NETWORK:SASL_PLAINTEXT,HOST:SASL_PLAINTEXT
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_LISTENER_NAME_NETWORK_PLAIN_SASL_JAAS_CONFIG: &users >-
        org.apache.kafka.common.security.plain.PlainLoginModule required user_crosscurrent="${KAFKA_PASSWORD:?}";
      KAFKA_LISTENER_NAME_HOST_PLAIN_SASL_JAAS_CONFIG: *users
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server 127.0.0.1:9091 --list
      interval: 30s
      timeout: 30s
      start_period: 2m

  topics:
    image: *kafka
    network_mode: service:kafka
    depends_on:
      kafka: { condition: service_healthy }
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server 127.0.0.1:9091
      --create --if-not-exists --topic documents --partitions 8

  # The job's driver runs here, so this is the only node that needs the run's volume.
  # With --include-dashboard, a head whose Jobs API fails to start exits and is restarted. Otherwise it would stay unhealthy.
  ray-head:
    <<: *ray-node
    command: >-
      ray start --block --head --num-cpus=0 --object-store-memory=500000000
      --port=6379 --include-dashboard=true --dashboard-host=0.0.0.0 --dashboard-port=8265
    ports: ["127.0.0.1:8265:8265"]
    volumes: ["runs:/runs"]
    healthcheck:
      test: crosscurrent status --address http://127.0.0.1:8265
      interval: 30s
      timeout: 30s
      start_period: 2m

  ray-worker:
    <<: *ray-node
    command: ray start --block --address=ray-head:6379 --num-cpus=2 --object-store-memory=500000000
    deploy: { replicas: 2 }
    depends_on:
      ray-head: { condition: service_healthy }

  # A submitted job outlives this container, so a new container first stops the job of the last one.
  job:
    <<: *crosscurrent
    command:
      - sh
      - -c
      - >-
        crosscurrent stop /etc/crosscurrent/job.toml 2>/dev/null;
        exec crosscurrent submit /etc/crosscurrent/job.toml --wait
    environment:
      <<: *ray-token
      RAY_API_SERVER_ADDRESS: http://ray-head:8265
      CROSSCURRENT_LOG_FORMAT: json
    volumes: ["./job.toml:/etc/crosscurrent/job.toml:ro"]
    depends_on:
      topics: { condition: service_completed_successfully }
      ray-head: { condition: service_healthy }
      ray-worker: { condition: service_started }

  # It exits, and is restarted, until the job has made its first commit.
  dashboard:
    <<: *crosscurrent
    command: crosscurrent serve /runs/news --host 0.0.0.0 --port 8750
    environment:
      CROSSCURRENT_TOKEN: ${CROSSCURRENT_TOKEN:?set it in deploy/.env}
    ports: ["127.0.0.1:8750:8750"]
    volumes: ["runs:/runs"]

  # It has no password, so it has no published port: look at it through Grafana.
  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [metrics_token]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/datasources.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/dashboards.yaml:ro
      - ./grafana/crosscurrent.json:/etc/grafana/dashboards/crosscurrent.json:ro
      - grafana:/var/lib/grafana

secrets:
  metrics_token: { environment: CROSSCURRENT_METRICS_TOKEN }

volumes: { kafka: {}, runs: {}, prometheus: {}, grafana: {} }
