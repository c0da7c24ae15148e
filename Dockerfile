# Needs Go 1.26 and a C compiler.
ARG BUILD_IMAGE=golang:1.26-bookworm
# Needs a C library as new as the build image's, and either apt-get or git, tini and CA certificates.
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=1 go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /mcp-referee ./cmd/mcp-referee

FROM $RUNTIME_IMAGE
# Debian's git brings Perl's libraries, which none of the commands in use need.
# A checkout that is mounted for `audit` is another user's, which git refuses unless it is called safe.
RUN set -e; \
    if ! { command -v git && command -v tini && test -s /etc/ssl/certs/ca-certificates.crt; }; then \
      apt-get update; \
      DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates git tini \
        -o 'DPkg::Options::=--path-exclude=/usr/share/perl/*' -o 'DPkg::Options::=--path-exclude=/usr/lib/*/perl/*' \
        -o 'DPkg::Options::=--path-exclude=/usr/lib/*/libperl*' -o 'DPkg::Options::=--path-exclude=/usr/share/locale/*'; \
      apt-get clean; \
      rm -rf /var/lib/apt/lists/*; \
    fi; \
    echo 'referee:x:65532:65532::/data:/bin/false' >>/etc/passwd; \
    echo 'referee:x:65532:' >>/etc/group; \
    git config --system safe.directory '*'; \
    mkdir -m 700 /data; \
    chown 65532:65532 /data
COPY --from=build /mcp-referee /usr/bin/mcp-referee
LABEL org.opencontainers.image.title="MCP Referee" \
      org.opencontainers.image.source="https://github.com/mcp-referee/mcp-referee" \
      org.opencontainers.image.licenses="MIT"
ENV REFEREE_LISTEN=:8080 REFEREE_DATA_DIR=/data REFEREE_SANDBOX=docker
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
VOLUME /data
EXPOSE 8080
# A fetch that is cancelled leaves git's helpers to process 1, which has to reap them.
ENTRYPOINT ["tini", "--", "mcp-referee"]
CMD ["serve"]
