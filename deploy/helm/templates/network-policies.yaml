{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range $role := list "web" "worker" }}
{{- $this := dict "root" $ "role" $role }}
{{- $isWeb := eq $role "web" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "referee.metadata" $this | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "referee.selector" $this | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  {{- if or $isWeb $policy.metricsFrom }}
  ingress:
    {{- if $isWeb }}
    - ports: [{port: 8080}]
      from: {{ toJson $policy.webFrom }}
    {{- end }}
    {{- with $policy.metricsFrom }}
    - ports: [{port: 8080}]
      from: {{ toJson . }}
    {{- end }}
  {{- end }}
  {{- with $policy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
