# One gateway on PostgreSQL, published on this machine's loopback only. See docs/deployment.md.
name: firebreak

services:
  gateway:
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [serve, --host=0.0.0.0, --port=7400, --behind-proxy, "--public-url=http://127.0.0.1:7400"]
    environment:
      # Only these two containers are on the store's network.
      FIREBREAK_STORE: postgres://firebreak@postgres/firebreak?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    user: ${FIREBREAK_USER:?the uid:gid that owns the keys}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp, "/var/lib/firebreak:mode=1777"]
    volumes:
      - ${FIREBREAK_PROJECT:?the folder of firebreak.yaml}:/etc/firebreak:ro
      # Not the whole home folder, which holds the root key and every other party's.
      - ${FIREBREAK_HOME:?the home folder}/keys/data.json:/var/lib/firebreak/keys/data.json:ro
      - ${FIREBREAK_HOME:?the home folder}/keys/parties/gateway:/var/lib/firebreak/keys/parties/gateway
    ports: ["127.0.0.1:7400:7400"]
    networks: [default, store]
    depends_on:
      postgres: { condition: service_healthy }
    restart: unless-stopped
    stop_grace_period: 60s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: firebreak
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    volumes: ["store:/var/lib/postgresql/data"]
    networks: [store]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=firebreak]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  store: { internal: true }

volumes:
  store: {}
