# NAME below is the release's name, with "-primd" added unless it has "primd" in it.
# Sizes are whole numbers that end in Ki, Mi or Gi.

# Replaces NAME.
fullnameOverride: ""

image:
  # A local name. Push the image to where your nodes can pull it, and name that here.
  repository: primd
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Ignored with autoscaling. Lowering it deletes the volumes of the pods that go, but 0 keeps all.
replicaCount: 1

# "gpu" gives each pod one GPU; "cpu" needs none.
device: gpu
gpu:
  # Or a MIG slice, such as nvidia.com/mig-1g.10gb. Pods tolerate the taint nvidia.com/gpu.
  resourceName: nvidia.com/gpu
cpu:
  # OpenMP's threads for each lane.
  threads: 2
# Batches that run at once.
lanes: 4

# The daemon's --max-* flags that decide its memory. Give the others in extraArgs.
limits:
  messageBytes: 64Mi
  queuedBytes: 1Gi
  # At least four messages.
  bufferedBytes: 1Gi
  # By default 80% of a GPU, if that is free, or 2Gi on the CPU.
  arrayBytes: ""
  # Only with sharedMemory. It counts against the sidecars' memory, not the daemon's.
  regionBytes: 4Gi
  # Slots of 8Mi, through which sidecars move host arrays, or 0 for none. They too count against
  # the sidecars' memory. One client takes at most 16.
  slots: 128

# A persistent volume for each replica, which keeps its named arrays over a restart. To change
# enabled, size or storageClass later, the StatefulSet must be deleted: see docs/deployment.md.
state:
  enabled: true
  # Room for a replica's named arrays, the largest of them once more, and a reserve of up to 2Gi.
  size: 100Gi
  # By default the cluster's default class. Without either, the pods stay Pending.
  storageClass: ""
  # The least that the disk writes and reads. A pod is given the time to save a full volume at
  # this rate when it stops, and to load one when it starts.
  diskBytesPerSecond: 50Mi
  # Lets pods take the claims that an uninstall, or a deleted StatefulSet, has left. Give it for
  # one command, and only if no replica has served without them.
  reuseClaims: false

# What the process takes beyond those limits: CUDA, libraries, saving, and messages being parsed.
memoryOverhead: 1Gi
# The memory limit is derived from the values above, unless a larger one is given here.
# The memory request is by default the limit. The GPU is added.
resources:
  requests:
    cpu: 2

tls:
  enabled: true
  # Holds tls.crt and tls.key. By default NAME-tls.
  secretName: ""
auth:
  tokens:
    enabled: true
    # Holds the key "tokens", with lines of TENANT TOKEN. By default NAME-tokens.
    # A token that is added while the pods run must have at least 16 bytes.
    secretName: ""
  clientCertificates:
    enabled: false
    # Holds ca.crt. By default NAME-client-ca.
    secretName: ""
# Allows TLS, or both kinds of credentials, to be turned off. With tokens and no TLS, clients must
# set insecure too (PRIMD_INSECURE=1). So must sidecars, in their env, unless they call 127.0.0.1.
insecure: false

# "::" on a cluster whose pods have IPv6 addresses.
listenAddress: 0.0.0.0
ports:
  grpc: 50051
  health: 50052
  metrics: 9464
clusterDomain: cluster.local

shutdown:
  # How long a pod serves on after SIGTERM, while its health check turns clients away.
  graceSeconds: 5
  # How long it may then take over the requests that it has admitted. The time to save is added.
  drainSeconds: 60
# An update waits so long after each pod: 30 s of cached DNS, and 5 s until clients ask again.
minReadySeconds: 35
# With Parallel no pod waits for another to start, but older Kubernetes may then ignore
# minReadySeconds. It cannot be changed once installed.
podManagementPolicy: OrderedReady

logFormat: json
# Such as ["--max-tenant-array-bytes=8GiB"].
extraArgs: []
extraEnv: []

sharedMemory:
  # Lets sidecars allocate shared regions, which the local path does not need. It moves the daemon's
  # socket to /run/primd, in every container, where only the daemon's user can open it.
  enabled: false
# Further containers. One without a securityContext gets the daemon's. One that calls 127.0.0.1
# takes the local path. Its resources.limits.memory must cover its slots and shared regions, on top
# of its own needs. With sharedMemory, they must together have more than limits.regionBytes.
sidecars: []
# Volumes for them.
extraVolumes: []

# Such as "nvidia", where that is not the nodes' default runtime.
runtimeClassName: ""
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Or every mount would walk the volume, and open the daemon's files to the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may call the daemon. An empty list admits no one.
  clients:
    - podSelector: {}
  # Those that may read its metrics.
  scrapers:
    - podSelector: {}
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # Whole ingress rules, for the sidecars' ports.
  extraIngress: []

# Only for clients that keep no arrays: a pod that goes takes its arrays along.
# It needs state.enabled: false, and the custom metric primd_lane_load.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 4
  targetLaneLoadPercent: 60

# This and the next need the Prometheus Operator. Their labels are those that it selects by.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap, labelled for the sidecar that loads dashboards into Grafana.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
