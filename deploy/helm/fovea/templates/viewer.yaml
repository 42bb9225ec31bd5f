{{- include "fovea.plan" . }}
{{- $name := printf "%s-viewer" .Release.Name }}
{{- $viewer := .Values.viewer }}
{{- $labels := include "fovea.labels" (list .Release.Name "viewer") }}
{{- $long := printf "%s.%s" $name .Release.Namespace }}
{{- $hosts := list $name $long (printf "%s.svc" $long) (printf "%s.svc.cluster.local" $long) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  type: {{ $viewer.serviceType }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: http, port: {{ $viewer.port }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "fovea.pod" (list .Values $viewer) | nindent 6 }}
      containers:
        - name: fovea
          {{- include "fovea.container" (list .Values $viewer) | nindent 10 }}
          command:
            - fovea
            - view
            - --listen=0.0.0.0:{{ $viewer.port }}
            - {{ printf "--hosts=%s" (concat $hosts $viewer.hosts | join ",") | quote }}
            {{- range $number, $_ := .workers }}
            - tcp://{{ $.Release.Name }}-worker-{{ $number }}-0.{{ $.Release.Name }}-workers:{{ $.Values.worker.feedPort }}
            {{- end }}
          env:
            - {{- include "fovea.token" . | nindent 14 }}
          ports:
            - {name: http, containerPort: {{ $viewer.port }}}
          readinessProbe: {httpGet: {path: /, port: http}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /, port: http}, timeoutSeconds: 5, failureThreshold: 6}
