# Laid over compose.yaml, this runs the sandboxes on the host's engine. See docs/deploying.md for what that gives away.
services:
  referee:
    depends_on: !reset {}
    group_add:
      - ${ENGINE_GROUP:?set it to the number that `stat -c %g /var/run/docker.sock` prints}
    volumes: !override
      - data:/data
      - type: bind
        source: ${ENGINE_SOCKET:-/var/run/docker.sock}
        target: /run/engine/docker.sock
        read_only: true
  engine: !reset null
