{{- define "fovea.labels" -}}
app.kubernetes.io/name: fovea
app.kubernetes.io/instance: {{ index . 0 | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "fovea.tokenSecret" -}}
{{ .Values.tokenSecret | default (printf "%s-token" .Release.Name) | quote }}
{{- end }}

{{- define "fovea.token" -}}
name: FOVEA_TOKEN
valueFrom:
  secretKeyRef: {name: {{ include "fovea.tokenSecret" . }}, key: token}
{{- end }}

{{/* Takes the chart's values, and those of the worker or the viewer. */}}
{{- define "fovea.pod" -}}
{{- $own := index . 1 -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson (index . 0).imagePullSecrets }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  supplementalGroups: {{ toJson ($own.supplementalGroups | default list) }}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "fovea.container" -}}
image: {{ (index . 0).image | quote }}
resources: {{ toJson (index . 1).resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
