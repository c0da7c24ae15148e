image: {digest: "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
imagePullSecrets: [{name: registry}]
publicURL: https://Referee.example.com:8443/
drainSeconds: 600
settings: {REFEREE_CACHE_SIZE: 20480000, REFEREE_FORK_DOCKERFILES: true, REFEREE_KEEP_DAYS: 0, REFEREE_CA_BUNDLE: /certificates/ca.pem}
volumes: [{name: certificates, configMap: {name: certificates}}]
volumeMounts: [{name: certificates, mountPath: /certificates}]
web:
  podAnnotations: {prometheus.io/scrape: "true"}
worker:
  nodeSelector: {pool: sandboxes}
  tolerations: [{key: sandboxes, operator: Exists}]
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, preference: {matchExpressions: [{key: ssd, operator: Exists}]}}
engine:
  args: ["--registry-mirror=https://mirror.example"]
  volumeMounts: [{name: certificates, mountPath: /etc/docker/certs.d/mirror.example}]
ingress: {enabled: true, className: traefik, tlsSecret: referee-tls, annotations: {cert-manager.io/cluster-issuer: public}}
networkPolicy:
  webFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  egress: [{ports: [{port: 443}, {port: 5432}, {port: 53, protocol: UDP}]}]
