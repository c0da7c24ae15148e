{{- if .Values.podDisruptionBudget.enabled }}
{{- range $role := list "web" "worker" }}
{{- $this := dict "root" $ "role" $role }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "referee.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "referee.selector" $this | nindent 6 }}
{{- end }}
{{- end }}
