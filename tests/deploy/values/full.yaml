# Every option on but the volumes, which autoscaling rules out, and nearly every value changed.
fullnameOverride: gpus
image: {repository: team/primd, tag: "1.0", pullPolicy: Always}
imagePullSecrets: [{name: pull}]
gpu: {resourceName: nvidia.com/mig-1g.10gb}
cpu: {threads: 1}
lanes: 2
limits:
  messageBytes: 16Mi
  queuedBytes: 256Mi
  bufferedBytes: 128Mi
  arrayBytes: 1Gi
  regionBytes: 512Mi
  slots: 16
state: {enabled: false}
memoryOverhead: 2Gi
resources:
  requests: {cpu: 1500m, memory: 2Gi}
  limits: {cpu: 4, memory: 8Gi}
tls: {secretName: certificate}
auth:
  tokens: {secretName: tenants}
  clientCertificates: {enabled: true, secretName: authority}
listenAddress: "::"
ports: {grpc: 7001, health: 7002, metrics: 7003}
clusterDomain: cluster.test
shutdown: {graceSeconds: 8, drainSeconds: 120}
minReadySeconds: 10
podManagementPolicy: Parallel
logFormat: text
extraArgs: [--max-bins=4096]
extraEnv: [{name: PRIMD_MAX_STEPS, value: "7"}]
sharedMemory: {enabled: true}
sidecars:
  - name: camera
    image: team/camera:1
    # limits.regionBytes, 128Mi of slots, and 128Mi of its own.
    resources:
      limits: {memory: 768Mi}
    volumeMounts: [{name: frames, mountPath: /frames}]
extraVolumes: [{name: frames, emptyDir: {}}]
runtimeClassName: nvidia
priorityClassName: serving
nodeSelector: {pool: gpu}
tolerations: [{key: dedicated, operator: Equal, value: primd, effect: NoSchedule}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {app.kubernetes.io/name: primd}
podLabels: {team: physics}
podAnnotations: {cost-centre: "42"}
podSecurityContext: {runAsUser: 1234, runAsGroup: 1234, fsGroup: 1234}
podDisruptionBudget: {maxUnavailable: 25%}
networkPolicy:
  clients:
    - namespaceSelector:
        matchLabels: {team: physics}
  scrapers:
    - podSelector:
        matchLabels: {app: prometheus}
  extraIngress:
    - ports: [{port: 8080}]
autoscaling: {enabled: true, minReplicas: 2, maxReplicas: 6, targetLaneLoadPercent: 75}
serviceMonitor: {enabled: true, interval: 30s, labels: {release: monitoring}}
prometheusRule: {enabled: true, labels: {release: monitoring}}
dashboard: {enabled: true, labels: {team: physics}}
