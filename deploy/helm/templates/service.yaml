{{- $web := dict "root" . "role" "web" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "referee.metadata" $web | nindent 2 }}
spec:
  selector:
    {{- include "referee.selector" $web | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
