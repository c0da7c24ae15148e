image:
  # Required: where you pushed the image that the Dockerfile builds, and its tag or digest.
  repository: ""
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Required: where GitHub and people reach the App, as in https://referee.example.com.
publicURL: ""
githubURL: https://github.com

credentials:
  # Required: a Secret with the keys app-id, private-key.pem and webhook-secret.
  # It may also have metrics-token and llm-key.
  existingSecret: ""

database:
  # Required: a Secret with a PostgreSQL URL.
  existingSecret: ""
  key: url

# How long running audits may go on when their pod is told to stop. The grace period follows from it.
drainSeconds: 120

# More of serve's variables, for both roles, as in REFEREE_KEEP_DAYS: 30.
settings:
  REFEREE_LOG_FORMAT: json
# For files that those name, such as REFEREE_CA_BUNDLE.
volumes: []
volumeMounts: []

web:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  replicas: 2
  # How many audits one pod runs at once.
  audits: 2
  # For checkouts and the cache, which takes up to REFEREE_CACHE_SIZE.
  disk: 30Gi
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  podAnnotations: {}
  # Workers run strangers' code beside a privileged container: give them nodes of their own.
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Each worker's Docker engine, in which the sandboxes run.
engine:
  image: docker:29-dind
  # More flags for dockerd, as in --registry-mirror=https://mirror.example.
  args: []
  # Mounts of the volumes above, as for /etc/docker/certs.d.
  volumeMounts: []
  # For images and workspaces.
  disk: 50Gi
  # Room for worker.audits sandboxes, each of up to REFEREE_LIMIT_MEMORY.
  resources:
    requests: {cpu: 2, memory: 5Gi}

# For the host of publicURL. It leads to the webhook and the pages, and not to /metrics.
ingress:
  enabled: false
  className: ""
  # Let bodies of 25 MB through, which GitHub's largest deliveries are. Controllers based on nginx stop at 1 MB.
  annotations: {}
  # Leave it empty if TLS ends elsewhere.
  tlsSecret: ""

podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: true
  # Peers that may reach the web pods; with none, all may.
  webFrom: []
  # Peers that may also reach the workers, to read /metrics.
  metricsFrom: []
  # Rules for what the pods may reach; with none, anything.
  egress: []
