{{/* The start of each object's name, with room for the role. */}}
{{- define "referee.name" -}}
{{- ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) | trunc 56 | trimSuffix "-" -}}
{{- end }}

{{/* The templates from here on take a dict of root and role. */}}
{{- define "referee.selector" -}}
app.kubernetes.io/name: {{ .root.Chart.Name }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- end }}

{{- define "referee.metadata" -}}
name: {{ include "referee.name" .root }}-{{ .role }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "referee.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  helm.sh/chart: {{ .root.Chart.Name }}-{{ .root.Chart.Version }}
{{- end }}

{{- define "referee.env" -}}
{{- $values := .root.Values }}
{{- $own := dict
  "REFEREE_ROLE" .role
  "REFEREE_LISTEN" ":8080"
  "REFEREE_DATA_DIR" "/data"
  "REFEREE_PUBLIC_URL" $values.publicURL
  "REFEREE_GITHUB_URL" $values.githubURL
  "REFEREE_PRIVATE_KEY_FILE" "/run/credentials/private-key.pem"
  "REFEREE_DRAIN" (printf "%ds" (int $values.drainSeconds)) }}
{{- if eq .role "worker" }}
{{- $own = merge $own (dict "REFEREE_SANDBOX" "docker" "REFEREE_WORKERS" $values.worker.audits "DOCKER_HOST" "unix:///run/engine/docker.sock") }}
{{- end }}
{{- $credentials := $values.credentials.existingSecret }}
{{- $secret := dict
  "REFEREE_DATABASE_URL" (dict "name" $values.database.existingSecret "key" $values.database.key)
  "REFEREE_APP_ID" (dict "name" $credentials "key" "app-id")
  "REFEREE_WEBHOOK_SECRET" (dict "name" $credentials "key" "webhook-secret")
  "REFEREE_METRICS_TOKEN" (dict "name" $credentials "key" "metrics-token" "optional" true)
  "REFEREE_LLM_KEY" (dict "name" $credentials "key" "llm-key" "optional" true) }}
{{- range $name, $_ := $values.settings }}
{{- if or (hasKey $own $name) (hasKey $secret $name) }}
{{- fail (printf "settings.%s is set by the chart; remove it, and see values.yaml for the value or the Secret that stands for it" $name) }}
{{- end }}
{{- end }}
{{- range $name, $value := merge $own $values.settings }}
- name: {{ $name }}
  {{- /* toJson, since a large number would otherwise get an exponent. */}}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
{{- end }}
{{- /* Only workers ask the model. */}}
{{- range $name, $source := ternary $secret (omit $secret "REFEREE_LLM_KEY") (eq .role "worker") }}
- name: {{ $name }}
  valueFrom:
    secretKeyRef: {{ toJson $source }}
{{- end }}
{{- end }}
