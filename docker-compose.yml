# `docker compose up -d` starts the service on 127.0.0.1:8000. See docs/compose.md.
name: wherenext

x-logging: &logging
  driver: local
  options: {max-size: 20m, max-file: "5"}

x-wherenext: &wherenext
  # The `password` service builds it, since all the others wait for that one.
  image: ${COMPOSE_PROJECT_NAME}
  pull_policy: never
  init: true
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  # WHERENEXT_* settings go in this file.
  env_file:
    - {path: .env, required: false}
  environment:
    - WHERENEXT_DATA_DIR=/data
    - WHERENEXT_DATABASE_URL=${WHERENEXT_DATABASE_URL:-postgresql://wherenext@postgres:5432/wherenext}
    # Renamed when you give a URL, so that the generated password goes to no other database.
    - ${WHERENEXT_DATABASE_URL:+UNUSED_}WHERENEXT_DATABASE_PASSWORD_FILE=/secrets/postgres
    - WHERENEXT_REDIS_URL=${WHERENEXT_REDIS_URL-redis://redis:6379}
  volumes:
    - models:/data
    - secrets:/secrets:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}
  logging: *logging

services:
  api:
    <<: *wherenext
    command: [wherenext, serve, --host, 0.0.0.0, --no-retrain, --workers, "${API_WORKERS:-2}"]
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000
    healthcheck:
      # Through a shell, since Podman 4.3 splits the arguments of CMD at their spaces.
      test:
        - CMD-SHELL
        - python -c "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"
      interval: 10s
      timeout: 5s
      start_period: 60s
    stop_grace_period: 30s
    restart: unless-stopped

  worker:
    <<: *wherenext
    command: [wherenext, worker, --heartbeat, /tmp/heartbeat]
    healthcheck:
      test: [CMD-SHELL, find /tmp/heartbeat -mmin -1 | grep -q .]
      interval: 10s
      start_period: 60s
    restart: unless-stopped

  postgres:
    image: postgres:17-bookworm
    environment:
      POSTGRES_USER: wherenext
      POSTGRES_DB: wherenext
      POSTGRES_PASSWORD_FILE: /secrets/postgres
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    shm_size: 256m
    depends_on:
      password: {condition: service_completed_successfully}
    healthcheck:
      # Over TCP, which the image's temporary first-start server does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wherenext]
      interval: 3s
      start_period: 60s
    logging: *logging
    restart: unless-stopped

  # Holds nothing that matters, so it has no volume and may evict any key.
  redis:
    image: redis:7.2-alpine
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 10s
    logging: *logging
    restart: unless-stopped

  # Generates the database's password at the first start.
  password:
    <<: *wherenext
    build:
      context: .
      args:
        TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
    command:
      - sh
      - -ec
      - |
        cd /secrets
        if ! test -s postgres; then
          python -c 'import secrets; print(secrets.token_hex(32))' > new
          sync new
          mv new postgres
        fi
        # For any --user. Only this stack's containers mount the volume.
        if test -O .; then chmod a+rX . postgres; fi
    volumes:
      - secrets:/secrets
    depends_on: {}

volumes:
  models:
  postgres:
  secrets:
