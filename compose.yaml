# Scalekeeper on Postgres. Both secrets come from the environment or an .env file: see docs/operations.md.
services:
  scalekeeper:
    build: .
    image: scalekeeper
    pull_policy: build
    environment:
      SCALEKEEPER_TOKENS: ${SCALEKEEPER_TOKENS:?set it to write:SECRET}
      SCALEKEEPER_DATABASE_URL: postgresql://scalekeeper@postgres/scalekeeper
      # Outside the URL, a password needs no percent-encoding.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a secret}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - cache:/data
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Time for the longest request to finish.
    stop_grace_period: 150s
    restart: unless-stopped

  postgres:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: scalekeeper
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a secret}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it makes the database, the image runs a server on its Unix socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=scalekeeper]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  cache:
  database:
