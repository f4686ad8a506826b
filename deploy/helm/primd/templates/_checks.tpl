{{/* The rules that a schema cannot state, or not in words that help. */}}
{{- define "primd.checks" -}}
{{- $v := .Values -}}

{{/* A pod's labels hold the name with a hash of 11 characters, in 63. */}}
{{- $name := include "primd.name" . -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,51}$" $name) -}}
  {{- fail (printf "the name is %s; it must start with a letter, and have no dots and at most 52 characters. Set fullnameOverride" $name) -}}
{{- end -}}

{{- if and $v.auth.clientCertificates.enabled (not $v.tls.enabled) -}}
  {{- fail "auth.clientCertificates.enabled needs tls.enabled" -}}
{{- end -}}
{{- if not (or $v.insecure (and $v.tls.enabled (or $v.auth.tokens.enabled $v.auth.clientCertificates.enabled))) -}}
  {{- fail "the daemon would be unguarded; enable tls with auth.tokens or auth.clientCertificates, or set insecure=true" -}}
{{- end -}}

{{- if ne (values $v.ports | toStrings | uniq | len) 3 -}}
  {{- fail "ports.grpc, ports.health and ports.metrics must differ" -}}
{{- end -}}

{{- range $key, $size := omit $v.limits "slots" -}}
  {{- $least := ternary "16Mi" "4Ki" (eq $key "bufferedBytes") -}}
  {{- $most := ternary "2047Mi" "65536Gi" (eq $key "messageBytes") -}}
  {{- $bytes := include "primd.bytes" ($size | default $least) | int64 -}}
  {{- if or (lt $bytes (include "primd.bytes" $least | int64)) (gt $bytes (include "primd.bytes" $most | int64)) -}}
    {{- fail (printf "limits.%s is %s; it must be between %s and %s" $key $size $least $most) -}}
  {{- end -}}
{{- end -}}
{{- if lt (include "primd.bytes" $v.limits.bufferedBytes | int64) (mul 4 (include "primd.bytes" $v.limits.messageBytes)) -}}
  {{- fail (printf "limits.bufferedBytes is %s; it must be at least 4 times limits.messageBytes, which is %s" $v.limits.bufferedBytes $v.limits.messageBytes) -}}
{{- end -}}
{{- if lt (include "primd.bytes" $v.memoryOverhead | int64) (include "primd.bytes" "300Mi" | int64) -}}
  {{- fail (printf "memoryOverhead is %s; it must be at least 300Mi" $v.memoryOverhead) -}}
{{- end -}}

{{- range $kind, $resources := $v.resources -}}
  {{- range $resource, $_ := $resources -}}
    {{- if has $resource (list "nvidia.com/gpu" $v.gpu.resourceName) -}}
      {{- fail (printf "resources.%s has %s; a pod gets one GPU by device=gpu, so raise replicaCount for more" $kind $resource) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if and $v.autoscaling.enabled (gt (int $v.autoscaling.minReplicas) (int $v.autoscaling.maxReplicas)) -}}
  {{- fail "autoscaling.minReplicas must be at most autoscaling.maxReplicas" -}}
{{- end -}}
{{- if $v.state.enabled -}}
  {{- $bytes := include "primd.bytes" $v.state.size | int64 -}}
  {{- if or (lt $bytes (include "primd.bytes" "16Mi" | int64)) (gt $bytes (include "primd.bytes" "65536Gi" | int64)) -}}
    {{- fail (printf "state.size is %s; it must be between 16Mi and 65536Gi" $v.state.size) -}}
  {{- end -}}
  {{- if lt (include "primd.bytes" $v.state.diskBytesPerSecond | int64) 1048576 -}}
    {{- fail (printf "state.diskBytesPerSecond is %s; it must be at least 1Mi" $v.state.diskBytesPerSecond) -}}
  {{- end -}}
  {{- if $v.autoscaling.enabled -}}
    {{- fail "autoscaling would delete saved arrays whenever the load falls; set state.enabled=false, or use replicaCount" -}}
  {{- end -}}
  {{- range $v.extraVolumes -}}
    {{- if eq .name "state" -}}
      {{- fail "extraVolumes has the name state, which is that of the daemon's volume" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if and $v.sharedMemory.enabled (not $v.sidecars) -}}
  {{- fail "sharedMemory.enabled serves only containers of the same pod, and sidecars is empty" -}}
{{- end -}}
{{/* A cgroup is charged for the pages that it touches first, and the client touches them all. */}}
{{- if $v.sharedMemory.enabled -}}
  {{- $room := 0 -}}
  {{- range $v.sidecars -}}
    {{- $memory := coalesce ((.resources).limits).memory ((.resources).requests).memory "0" -}}
    {{- $room = add $room (include "primd.bytes" $memory) -}}
  {{- end -}}
  {{- if le $room (include "primd.bytes" $v.limits.regionBytes | int64) -}}
    {{- fail (printf "the sidecars have %dMi of memory, and shared memory counts against them; they need more than limits.regionBytes, which is %s. Lower that, or raise resources.limits.memory of those that share" (div $room 1048576) $v.limits.regionBytes) -}}
  {{- end -}}
{{- end -}}

{{/* Set in another way, these would escape the checks above and the memory limit. */}}
{{- $owners := dict
  "listen" "ports.grpc" "health-listen" "ports.health" "metrics-listen" "ports.metrics"
  "advertise" "clusterDomain" "device" "device" "lanes" "lanes" "log-format" "logFormat"
  "grace-seconds" "shutdown.graceSeconds" "shm-socket" "sharedMemory.enabled" "insecure" "insecure"
  "tls-cert" "tls" "tls-key" "tls" "tls-client-ca" "auth.clientCertificates" "token-file" "auth.tokens"
  "max-message-bytes" "limits.messageBytes" "max-queued-bytes" "limits.queuedBytes"
  "max-buffered-bytes" "limits.bufferedBytes" "max-array-bytes" "limits.arrayBytes"
  "max-region-bytes" "limits.regionBytes" "max-slots" "limits.slots"
  "state-dir" "state.enabled" "max-state-bytes" "state.size" "replicas" "replicaCount" -}}
{{- range $flag, $owner := $owners -}}
  {{- range $v.extraArgs -}}
    {{- if regexMatch (printf "^--%s(=|$)" $flag) . -}}
      {{- fail (printf "extraArgs has --%s; set the value %s instead" $flag $owner) -}}
    {{- end -}}
  {{- end -}}
  {{- range $v.extraEnv -}}
    {{- if eq .name (print "PRIMD_" ($flag | upper | replace "-" "_")) -}}
      {{- fail (printf "extraEnv has %s; set the value %s instead" .name $owner) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}
