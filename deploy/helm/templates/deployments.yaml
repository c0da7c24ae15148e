{{- range $role := list "web" "worker" }}
{{- $this := dict "root" $ "role" $role }}
{{- $pod := get $.Values $role }}
{{- $isWorker := eq $role "worker" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "referee.metadata" $this | nindent 2 }}
spec:
  replicas: {{ $pod.replicas }}
  selector:
    matchLabels:
      {{- include "referee.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "referee.selector" $this | nindent 8 }}
      annotations:
        {{- merge (dict "kubectl.kubernetes.io/default-container" "referee") $pod.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The drain, and then time to cancel what is left and to stop the engine.
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds 45 }}
      nodeSelector:
        {{- merge (dict "kubernetes.io/os" "linux") $pod.nodeSelector | toYaml | nindent 8 }}
      {{- range $name, $value := dict "imagePullSecrets" $.Values.imagePullSecrets "tolerations" $pod.tolerations "affinity" $pod.affinity }}
      {{- if $value }}
      {{ $name }}:
        {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "referee.selector" $this | nindent 14 }}
      {{- if $isWorker }}
      initContainers:
        # A sidecar starts before the worker, and is stopped only after that has drained.
        - name: engine
          restartPolicy: Always
          image: {{ $.Values.engine.image | quote }}
          args:
            # Unless this comes first, the image also listens on TCP.
            - dockerd
            - --host=unix:///run/engine/docker.sock
            - --group=65532
            # The image store that the sandbox is tested on, which is not the default since Docker 29.
            - --storage-driver=overlay2
            # Sandboxes have no network, so the pod's is left as it is.
            - --bridge=none
            - --iptables=false
            - --ip6tables=false
            - --ip-forward=false
            {{- range $.Values.engine.args }}
            {{- if regexMatch "^--host(=|$)" . }}
            {{- fail "engine.args has --host, but whoever reaches the engine is root on its node; remove it" }}
            {{- end }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: DOCKER_HOST
              value: unix:///run/engine/docker.sock
          securityContext:
            privileged: true
          startupProbe:
            exec: {command: [docker, version]}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 60
          livenessProbe:
            exec: {command: [docker, version]}
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 4
          resources:
            {{- toYaml $.Values.engine.resources | nindent 12 }}
          volumeMounts:
            - {name: engine-socket, mountPath: /run/engine}
            - {name: engine-data, mountPath: /var/lib/docker}
            {{- range $.Values.engine.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      {{- end }}
      containers:
        - name: referee
          {{- with $.Values.image }}
          image: "{{ .repository }}{{ with .tag }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args: [serve]
          env:
            {{- include "referee.env" $this | trim | nindent 12 }}
          ports:
            - {name: http, containerPort: 8080}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          # Long enough to wait for another replica's migration.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if not $isWorker }}
          # Deliveries still arrive until the Service has dropped the pod.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources:
            {{- toYaml $pod.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: credentials, mountPath: /run/credentials, readOnly: true}
            {{- if $isWorker }}
            - {name: engine-socket, mountPath: /run/engine, readOnly: true}
            {{- end }}
            {{- range $.Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: data
          emptyDir: {sizeLimit: {{ $pod.disk | default "1Gi" }}}
        - name: tmp
          emptyDir: {}
        - name: credentials
          secret:
            secretName: {{ $.Values.credentials.existingSecret | quote }}
            items: [{key: private-key.pem, path: private-key.pem}]
        {{- if $isWorker }}
        - name: engine-socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: engine-data
          emptyDir: {sizeLimit: {{ $.Values.engine.disk }}}
        {{- end }}
        {{- range $.Values.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
