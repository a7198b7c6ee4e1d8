# planward on Temporal and PostgreSQL, with the example shop. See docs/cluster.md.
#
#   docker compose up --build --detach --wait
#   docker compose exec web starter run "Replace the broken kettle from order 1042."
#
# Unless PLANWARD_MODEL is set, the model's replies are scripted.

name: planward

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 1m

x-admin-job: &admin-job
  <<: *confined
  image: temporalio/admin-tools:1.32.0
  user: "1000:1000"
  entrypoint: [sh, -euc]

x-planward: &planward
  <<: *confined
  build: .
  user: "10001:10001"
  init: true
  restart: unless-stopped

x-environment: &environment
  TEMPORAL_ADDRESS: temporal:7233
  PLANWARD_ENCRYPTION_KEYS: ${PLANWARD_ENCRYPTION_KEYS:-}

x-volumes: &volumes
  - ./deploy/planward.yaml:/home/planward/planward.yaml:ro
  - blobs:/var/lib/planward/blobs

services:
  postgres:
    <<: *confined
    image: postgres:17.11-alpine3.24
    user: "70:70"
    restart: unless-stopped
    # Each of Temporal's four services has its own pools of connections.
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &database-password ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [database]
    shm_size: 256m
    stop_grace_period: 1m
    healthcheck:
      <<: *health
      # Over TCP, which stays closed while the image sets up a new database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]

  # Creates Temporal's databases, or brings them up to the image's version.
  schema:
    <<: *admin-job
    command:
      - |
        prepare() {
          temporal-sql-tool --database "$$1" create-database
          temporal-sql-tool --database "$$1" setup-schema --version 0.0
          temporal-sql-tool --database "$$1" update-schema --schema-name "postgresql/v12/$$2"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: *database-password
    networks: [database]
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    <<: *confined
    image: temporalio/server:1.32.0
    user: "1000:1000"
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      # Fixed once the database exists.
      NUM_HISTORY_SHARDS: "16"
      BIND_ON_IP: 0.0.0.0
      # Its services share this container, whose other addresses may change.
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/settings.yaml
      LOG_LEVEL: warn
    volumes:
      - ./deploy/temporal-settings.yaml:/etc/temporal/settings.yaml:ro
    networks: [default, database]
    ports: ["127.0.0.1:7233:7233"]
    stop_grace_period: 1m
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
    depends_on:
      schema: {condition: service_completed_successfully}

  # Temporal's usual retention is a few days, after which a run can no longer be
  # shown, audited, resumed or undone.
  namespace:
    <<: *admin-job
    command:
      - |
        for attempt in $$(seq 60); do
          temporal operator namespace describe --namespace default >/dev/null 2>&1 && exit
          temporal operator namespace create --namespace default --retention 90d || true
          sleep 1
        done
        exit 1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: {condition: service_healthy}

  temporal-web:
    <<: *confined
    image: temporalio/ui:2.54.1
    user: "1000:1000"
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_UI_PORT: "8233"
      TEMPORAL_CORS_ORIGINS: http://127.0.0.1:8233
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
      # It has no sign-in, and a signal sent from it could approve a plan.
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
    ports: ["127.0.0.1:8233:8233"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8233/healthz"]
    depends_on:
      namespace: {condition: service_completed_successfully}

  worker:
    <<: *planward
    command: [worker, --metrics-address, "0.0.0.0:9464"]
    deploy: {replicas: 2}
    environment:
      <<: *environment
      # A real model needs its name, so that scripted replies never go under one.
      PLANWARD_MODEL: ${PLANWARD_MODEL:-}
      OPENAI_BASE_URL: ${PLANWARD_MODEL:+${OPENAI_BASE_URL:-https://api.openai.com/v1}}
      OPENAI_API_KEY: ${PLANWARD_MODEL:+${OPENAI_API_KEY:-}}
    volumes: *volumes
    # A worker that is stopping finishes its calls. Keep this above the longest time-out of a model or tool.
    stop_grace_period: 6m
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9464/readyz"]
    depends_on:
      namespace: {condition: service_completed_successfully}
      shop: {condition: service_healthy}

  # The review page. With no token given, it makes one, keeps it in its volume and prints it in its log.
  web:
    <<: *planward
    command: [starter, web, --host, 0.0.0.0, --port, "8234"]
    environment:
      <<: *environment
      PLANWARD_WEB_TOKEN: ${PLANWARD_WEB_TOKEN:-}
    volumes:
      - ./deploy/planward.yaml:/home/planward/planward.yaml:ro
      - blobs:/var/lib/planward/blobs
      - web:/home/planward/.planward
    ports: ["127.0.0.1:8234:8234"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8234/healthz"]
    depends_on:
      namespace: {condition: service_completed_successfully}

  # The example's tools and scripted replies. It keeps its orders in memory.
  shop:
    <<: *planward
    command: [shop, --addr, "0.0.0.0:9000"]
    ports: ["127.0.0.1:9000:9000"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9000/effects"]

networks:
  # Only Temporal and its schema job can reach PostgreSQL.
  database: {internal: true}

volumes:
  database:
  blobs:
  web:
