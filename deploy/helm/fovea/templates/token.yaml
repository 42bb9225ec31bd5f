{{- if not .Values.tokenSecret }}
{{- $name := printf "%s-token" .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "fovea.labels" (list .Release.Name "token") | nindent 4 }}
data:
  token: {{ lookup "v1" "Secret" .Release.Namespace $name | dig "data" "token" (randAlphaNum 32 | b64enc) }}
{{- end }}
