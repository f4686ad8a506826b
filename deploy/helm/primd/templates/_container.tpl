{{- define "primd.args" -}}
{{- $host := ternary "[::]" .Values.listenAddress (eq .Values.listenAddress "::") -}}
- --listen={{ $host }}:{{ .Values.ports.grpc }}
- --health-listen={{ $host }}:{{ .Values.ports.health }}
- --metrics-listen={{ $host }}:{{ .Values.ports.metrics }}
- --advertise=$(POD_NAME).{{ include "primd.host" . }}:{{ .Values.ports.grpc }}
{{- /* Never auto, with which a pod that lost its GPU would serve on from the CPU. */}}
- --device={{ ternary "cuda:0" "cpu" (eq .Values.device "gpu") }}
- --lanes={{ .Values.lanes }}
- --grace-seconds={{ .Values.shutdown.graceSeconds }}
- --log-format={{ .Values.logFormat }}
- --max-message-bytes={{ .Values.limits.messageBytes }}B
- --max-queued-bytes={{ .Values.limits.queuedBytes }}B
- --max-buffered-bytes={{ .Values.limits.bufferedBytes }}B
{{- with include "primd.arrayBytes" . }}
- --max-array-bytes={{ . }}B
{{- end }}
- --max-slots={{ .Values.limits.slots }}
{{- if .Values.state.enabled }}
{{- /* A folder that the daemon makes, and so owns. The volume's root is root's. */}}
- --state-dir=/var/lib/primd/state
{{- /* A volume may be larger than its claim, from which the times to save and load follow. */}}
- --max-state-bytes={{ .Values.state.size }}B
{{- /* DNS lacks a pod while it is replaced, and clients must not take its names to be free. */}}
- --replicas={{ max 1 .Values.replicaCount }}
{{- else }}
- --state-dir=none
{{- end }}
{{- if .Values.sharedMemory.enabled }}
- --shm-socket=/run/primd/shm.sock
- --max-region-bytes={{ .Values.limits.regionBytes }}B
{{- else }}
{{- /* The abstract socket also takes regions, for which no sidecar has room. */}}
- --max-region-bytes=0
{{- end }}
{{- if .Values.tls.enabled }}
- --tls-cert=/etc/primd/tls/tls.crt
- --tls-key=/etc/primd/tls/tls.key
{{- end }}
{{- if .Values.auth.tokens.enabled }}
- --token-file=/etc/primd/tokens/tokens
{{- end }}
{{- if .Values.auth.clientCertificates.enabled }}
- --tls-client-ca=/etc/primd/client-ca/ca.crt
{{- end }}
{{- if .Values.insecure }}
- --insecure
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "primd.container" -}}
name: primd
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
args:
  {{- include "primd.args" . | nindent 2 }}
env:
  - name: POD_NAME
    valueFrom:
      fieldRef:
        fieldPath: metadata.name
  {{- if eq .Values.device "cpu" }}
  {{- /* OpenMP would start a thread for every core of the node. */}}
  - name: OMP_NUM_THREADS
    value: {{ .Values.cpu.threads | quote }}
  {{- end }}
  {{- with .Values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
ports:
  {{- range $name, $port := .Values.ports }}
  - name: {{ $name }}
    containerPort: {{ $port }}
  {{- end }}
{{- /*
The kubelet speaks no TLS, so it has a port of its own. Five minutes for CUDA to start, and the time
to load. The other probes wait for this one.
*/}}
startupProbe:
  grpc:
    port: {{ .Values.ports.health }}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: {{ divf (add 300 (include "primd.diskSeconds" .)) 2 | ceil | int64 }}
readinessProbe:
  grpc:
    port: {{ .Values.ports.health }}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 3
{{- /*
Only for a frozen process, as the daemon exits by itself on a failed device. A restart loses what is
not saved, so it is patient. The kubelet stops this probe when the pod is told to go. It has no grace
period of its own, so a daemon that fails it has the pod's whole period to save.
*/}}
livenessProbe:
  grpc:
    port: {{ .Values.ports.health }}
  periodSeconds: 10
  timeoutSeconds: 10
  failureThreshold: 6
resources:
  {{- include "primd.resources" . | nindent 2 }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  {{- /* Whole folders: a file mounted with subPath never changes. */}}
  {{- range $volume, $_ := include "primd.secrets" . | fromYaml }}
  - name: {{ $volume }}
    mountPath: /etc/primd/{{ $volume }}
    readOnly: true
  {{- end }}
  {{- if .Values.state.enabled }}
  - name: state
    mountPath: /var/lib/primd
  {{- end }}
  {{- if .Values.sharedMemory.enabled }}
  - name: shm-socket
    mountPath: /run/primd
  {{- end }}
{{- end }}

{{/* Besides draining and saving, responses have 5 s to leave; 5 s more are for freeing the device. */}}
{{- define "primd.stopSeconds" -}}
{{ add .Values.shutdown.graceSeconds .Values.shutdown.drainSeconds (include "primd.diskSeconds" .) 10 }}
{{- end }}
