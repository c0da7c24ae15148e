{{- /* Names all that is missing at once, which the schema's messages could not explain. */}}
{{- $missing := list }}
{{- range list
  (list .Values.image.repository "image.repository: where you pushed the image that the Dockerfile builds")
  (list (or .Values.image.tag .Values.image.digest) "image.tag or image.digest: the version of that image")
  (list .Values.publicURL "publicURL: where GitHub reaches the App, as in https://referee.example.com")
  (list .Values.credentials.existingSecret "credentials.existingSecret: a Secret with the keys app-id, private-key.pem and webhook-secret")
  (list .Values.database.existingSecret (printf "database.existingSecret: a Secret with a PostgreSQL URL under the key %s" .Values.database.key)) }}
{{- if not (first .) }}
{{- $missing = append $missing (last .) }}
{{- end }}
{{- end }}
{{- if $missing }}
{{- fail (printf "set these values, as docs/deploying.md shows:\n  %s" (join "\n  " $missing)) }}
{{- end }}
