# docker compose up --scale worker=2
# The API key:  docker compose exec api cat /secrets/flightloom_api_key
name: flightloom

x-flightloom: &flightloom
  build: .
  init: true
  restart: unless-stopped
  environment:
    FLIGHTLOOM_SECRETS: /secrets
    FLIGHTLOOM_WORKER_PULSE_FILE: /tmp/worker-pulse
  volumes:
    - store:/data
    - secrets:/secrets:ro
  depends_on:
    db:
      condition: service_healthy

services:
  # Makes the keys and the database password on the first start, and keeps them in a volume.
  secrets:
    image: postgres:17
    working_dir: /secrets
    volumes:
      - secrets:/secrets
    entrypoint:
      - sh
      - -ec
      - |
        for name in postgres_password flightloom_api_key flightloom_read_only_key; do
          [ -s $$name ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > $$name
        done
        echo "postgresql://flightloom:$$(cat postgres_password)@db/flightloom" > flightloom_database_url

  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: flightloom
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/secrets:ro
    depends_on:
      secrets:
        condition: service_completed_successfully
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, flightloom]
      interval: 2s
      retries: 30

  api:
    <<: *flightloom
    command: [serve, --host, 0.0.0.0, --api-only]
    ports:
      - "${FLIGHTLOOM_PUBLISH:-127.0.0.1:8000}:8000"
    stop_grace_period: 70s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 5m

  worker:
    <<: *flightloom
    command: [worker]
    healthcheck:
      test: [CMD-SHELL, "find /tmp/worker-pulse -mmin -1 | grep -q ."]
      interval: 10s
      start_period: 1m

volumes:
  database:
  secrets:
  store:
