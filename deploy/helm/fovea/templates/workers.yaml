{{- include "fovea.plan" . }}
{{- $release := .Release.Name }}
{{- $worker := deepCopy .Values.worker }}
{{- with dig "resources" "requests" "cpu" "" $worker }}
  {{- $_ := merge $worker.resources (dict "limits" (dict "cpu" .)) }}
{{- end }}
{{- $writes := .site.writes }}
{{- $labels := include "fovea.labels" (list $release "worker") }}
{{- if gt (len $release) 40 }}{{ fail "the name of the release has over 40 characters" }}{{ end }}
# It may hold passwords, in more forms than the chart could tell.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $release }}-deployment
  labels: {{- $labels | nindent 4 }}
data:
  site.yaml: {{ b64enc .Values.deployment }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $release }}-workers
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # one failed source is not to hide a worker's other cameras
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: api, port: {{ $worker.apiPort }}}
    - {name: feed, port: {{ $worker.feedPort }}}
---
# The feed has pictures and no password, so only the viewer may read it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $release }}-workers
  labels: {{- $labels | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $labels | nindent 6 }}
  ingress:
    - ports: [{port: api}]
    - ports: [{port: feed}]
      from:
        - podSelector:
            matchLabels: {{- include "fovea.labels" (list $release "viewer") | nindent 14 }}
{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $release }}-workers
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  podMetricsEndpoints:
    - port: api
      authorization:
        credentials: {name: {{ include "fovea.tokenSecret" . }}, key: token}
{{- end }}
{{- range $number, $share := .workers }}
{{- $name := printf "%s-worker-%s" $release $number }}
{{- $own := printf "%s\nfovea/worker: %q" $labels $number }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- $own | nindent 4 }}
data:
  cameras.yaml: {{ toRawJson $share.cameras | toJson }}
  removed.yaml: {{ toRawJson $share.removed | toJson }}
{{- if $writes }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  labels: {{- $own | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $.Values.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $.Values.storage.size }}}
{{- end }}
---
# A StatefulSet starts a pod only when the last one is gone. Nothing here depends on the cameras, so they change
# without a restart.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- $own | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ $release }}-workers
  podManagementPolicy: Parallel # otherwise a pod that is not ready is never replaced
  selector:
    matchLabels: {{- $own | nindent 6 }}
  template:
    metadata:
      labels: {{- $own | nindent 8 }}
    spec:
      {{- include "fovea.pod" (list $.Values $worker) | nindent 6 }}
      affinity: {{ toJson $worker.affinity }}
      terminationGracePeriodSeconds: 30
      containers:
        - name: fovea
          {{- include "fovea.container" (list $.Values $worker) | nindent 10 }}
          command: [fovea, run, /config/site.yaml, --only, /config/cameras.yaml, --folder, /site, --watch, --log, json,
                    --api, "0.0.0.0:{{ $worker.apiPort }}", --zmq, "tcp://$(POD_IP):{{ $worker.feedPort }}"]
          workingDir: /site
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {{- include "fovea.token" $ | nindent 14 }}
            - {name: HOME, value: /tmp}
            - {name: FOVEA_MODEL_PATH, value: /site/models}
            - {name: FOVEA_VARIABLES_DIR, value: /variables}
            {{- range $worker.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: api, containerPort: {{ $worker.apiPort }}}
            - {name: feed, containerPort: {{ $worker.feedPort }}}
          # A first start may download and compile models.
          startupProbe: {httpGet: {path: /healthz, port: api}, periodSeconds: 2, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /healthz, port: api}, timeoutSeconds: 5, failureThreshold: 30}
          readinessProbe: {httpGet: {path: /readyz, port: api}, timeoutSeconds: 5}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: site, mountPath: /site}
            - {name: scratch, mountPath: /tmp}
            {{- if $.Values.variablesSecret }}
            - {name: variables, mountPath: /variables, readOnly: true}
            {{- end }}
            {{- if $.Values.models }}
            - {name: models, mountPath: /site/models, readOnly: true}
            {{- end }}
            {{- range $worker.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: {{ $name }}}
              - secret: {name: {{ $release }}-deployment}
        - {name: site, {{ $writes | ternary (printf "persistentVolumeClaim: {claimName: %s}" $name) "emptyDir: {}" }}}
        - {name: scratch, emptyDir: {}}
        {{- with $.Values.variablesSecret }}
        - {name: variables, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with $.Values.models }}
        - {{ merge (dict "name" "models") . | toJson }}
        {{- end }}
        {{- range $worker.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
