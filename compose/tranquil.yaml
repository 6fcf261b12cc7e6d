# Tranquil PDS with Postgres, next to the PLC directory and mail sink of `atcontract serve`.
#
#   docker login atcr.io
#   docker compose -f compose/tranquil.yaml run --rm check --mode lifecycle
#   docker compose -f compose/tranquil.yaml down --volumes
#
# Every container shares one network namespace that has nothing but loopback. Settings alone would
# not do: Tranquil resolves lexicons through DNS and the public PLC directory whatever they say.
name: atcontract-tranquil

x-atcontract: &atcontract
  build:
    context: ..
    dockerfile: compose/Dockerfile
  volumes:
    - shared:/shared

services:
  stack:
    <<: *atcontract
    network_mode: none
    command:
      - sh
      - -ec
      - |
        openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=pds.test \
          -addext 'subjectAltName=DNS:pds.test,DNS:*.pds.test,IP:127.0.0.1' \
          -keyout /shared/key.pem -out /shared/cert.pem
        chmod 644 /shared/key.pem
        exec atcontract serve --plc-port 2582 --smtp-port 2525 > /shared/stack.env
    healthcheck:
      test: [CMD, grep, -q, ATCONTRACT_MAILBOX, /shared/stack.env]
      interval: 2s
      retries: 30

  postgres:
    image: postgres:18-alpine
    network_mode: service:stack
    environment:
      POSTGRES_USER: tranquil
      POSTGRES_DB: pds
      POSTGRES_HOST_AUTH_METHOD: trust
    # The PLC directory lives in memory, so accounts must not outlast it.
    tmpfs:
      - /var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, tranquil, -d, pds]
      interval: 2s
      retries: 30

  tranquil:
    # Its makers tag an image by commit. This is the one of 0.6.5 that the profile describes.
    image: ${TRANQUIL_IMAGE:-atcr.io/tranquil.farm/tranquil-pds:9ccec274aab92d37fd48dcf6f2a7baa3a0ad4a55}
    network_mode: service:stack
    depends_on:
      stack: { condition: service_healthy }
      postgres: { condition: service_healthy }
    volumes:
      - shared:/shared:ro
    environment:
      # Its public URL is always https:// and this name, so it has to speak TLS.
      PDS_HOSTNAME: pds.test
      SERVER_HOST: 127.0.0.1
      SERVER_PORT: 3443
      TLS_CERT_PATH: /shared/cert.pem
      TLS_KEY_PATH: /shared/key.pem
      DATABASE_URL: postgres://tranquil@127.0.0.1:5432/pds
      # These two default to public hosts. Nothing listens on the crawler's port.
      PLC_DIRECTORY_URL: http://127.0.0.1:2582
      CRAWLERS: http://127.0.0.1:9
      # Without a smarthost, mail goes straight to each recipient's mail server.
      MAIL_SMARTHOST_HOST: 127.0.0.1
      MAIL_SMARTHOST_PORT: 2525
      MAIL_SMARTHOST_TLS: none
      MAIL_FROM_ADDRESS: pds@pds.test
      RIPPLE_BIND: 127.0.0.1:0
      INVITE_CODE_REQUIRED: "false"
      DISABLE_ACCOUNT_VERIFICATION_GATE: "true"
      DISABLE_RATE_LIMITING: "true"
      # Not secret: nothing outside these containers can reach the server.
      JWT_SECRET: a-session-secret-for-conformance-runs-only
      DPOP_SECRET: a-dpop-secret-for-conformance-runs-only
      MASTER_KEY: a-master-key-for-conformance-runs-only

  check:
    <<: *atcontract
    profiles: [check]
    network_mode: service:stack
    depends_on: [tranquil]
    environment:
      ATCONTRACT_PROFILE: tranquil-pds
      ATCONTRACT_PLC_URL: http://127.0.0.1:2582
      ATCONTRACT_CA_FILE: /shared/cert.pem
      ATCONTRACT_CONNECT_TO: "*pds.test:443=127.0.0.1:3443"
      # It tries for over 15 s before it refuses to activate an account that has not moved in.
      ATCONTRACT_TIMEOUT: 40
      ATCONTRACT_ADMIN_IDENTIFIER: keeper.pds.test
      ATCONTRACT_ADMIN_PASSWORD: A-password-for-conformance-runs-0nly
    entrypoint:
      - sh
      - -ec
      - |
        # Its first account is the administrator. On later runs this signup is refused.
        python - <<'PYTHON'
        import os, ssl, httpx
        trust = ssl.create_default_context(cafile=os.environ["ATCONTRACT_CA_FILE"])
        waiting = httpx.Client(transport=httpx.HTTPTransport(verify=trust, retries=8), timeout=60)
        waiting.post("https://127.0.0.1:3443/xrpc/com.atproto.server.createAccount", json={
            "handle": os.environ["ATCONTRACT_ADMIN_IDENTIFIER"],
            "password": os.environ["ATCONTRACT_ADMIN_PASSWORD"],
            "email": "keeper@example.com",
        })
        PYTHON
        # Of what `serve` prints, only the mailbox is not about its own PDS.
        grep ATCONTRACT_MAILBOX /shared/stack.env > /tmp/mailbox.env
        exec atcontract check https://pds.test --env-file /tmp/mailbox.env "$$@"
      - check

volumes:
  shared:
