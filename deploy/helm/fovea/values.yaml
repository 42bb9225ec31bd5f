# The text of a deployment: --set-file deployment=site.yaml
deployment: ""
# The most cameras for one worker. `fovea bench`, run with the worker's resources, says how many fit.
capacity: null
# Your build of deploy/Containerfile.
image: ""
imagePullSecrets: []

# Cameras by the number of their worker, such as {0: [gate, yard]}. Others stay where the cluster has them.
pinned: {}

# A Secret whose keys are the deployment's variables, such as GATE_PASSWORD. Workers follow its changes.
variablesSecret: ""
# A Secret with the key `token`, for the viewer, the API and metrics. Without one the chart makes it.
tokenSecret: ""

# Any volume source, such as {persistentVolumeClaim: {claimName: models}}. It is `models/` beside the deployment.
models: {}

# Each worker's claim, if an output writes files. It outlasts the worker and the release.
storage:
  size: 10Gi
  className: null

worker:
  resources:
    # The request for CPUs is also the limit, unless you set one: Fovea sizes its threads by that.
    requests: {cpu: "2", memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  env: []
  # For an NPU's devices and libraries.
  volumes: []
  volumeMounts: []
  supplementalGroups: []
  apiPort: 8080
  feedPort: 5570

viewer:
  port: 8090
  serviceType: ClusterIP
  # The names by which browsers reach it, besides IP addresses and those of its Service.
  hosts: []
  resources:
    requests: {cpu: 200m, memory: 256Mi}
  nodeSelector: {}
  tolerations: []
