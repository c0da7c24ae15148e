# MCP Referee on one host, with a Docker engine of its own. See docs/deploying.md.
name: mcp-referee

services:
  referee:
    image: ${APP_IMAGE:-mcp-referee:local}
    build: ../..
    env_file:
      - path: .env
        required: false
    environment:
      DOCKER_HOST: unix:///run/engine/docker.sock
      REFEREE_DRAIN: 25s
    # The drain, and then time to cancel what is left.
    stop_grace_period: 60s
    ports:
      # Plain HTTP, for a proxy on this host that ends TLS.
      - ${PUBLISH:-127.0.0.1:8080}:8080
    volumes:
      - data:/data
      - engine-socket:/run/engine:ro
    tmpfs:
      - /tmp
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    healthcheck:
      # The image has no curl.
      test: [CMD, bash, -c, 'exec 3<>/dev/tcp/127.0.0.1/8080 && printf "GET /readyz HTTP/1.0\r\n\r\n" >&3 && head -n 1 <&3 | grep -q " 200 "']
      interval: 5s
      start_period: 1m
    depends_on:
      engine:
        condition: service_healthy
    restart: unless-stopped
    logging: &rotated
      driver: local

  engine:
    image: ${ENGINE_IMAGE:-docker:29-dind}
    command:
      # Unless this comes first, the image also listens on TCP.
      - dockerd
      - --host=unix:///run/engine/docker.sock
      # The App's.
      - --group=65532
      # The image store that the sandbox is tested on, which is not the default since Docker 29.
      - --storage-driver=overlay2
      # Sandboxes have no network, so the engine needs no bridge and no firewall.
      - --bridge=none
      - --iptables=false
      - --ip6tables=false
      - --ip-forward=false
    environment:
      DOCKER_HOST: unix:///run/engine/docker.sock
    privileged: true
    # Only to pull images.
    networks: [engine]
    volumes:
      - engine-data:/var/lib/docker
      - engine-socket:/run/engine
    # So that a crash leaves no process ids behind.
    tmpfs:
      - /run:exec
    healthcheck:
      test: [CMD, docker, version]
      interval: 5s
      start_period: 1m
    restart: unless-stopped
    logging: *rotated

networks:
  engine:

volumes:
  # The database, the App's credentials and the caches. Back this one up.
  data:
  engine-data:
  engine-socket:
