{{/* How long it takes to write or to read a full volume. */}}
{{- define "primd.diskSeconds" -}}
{{- if .Values.state.enabled -}}
{{ divf (include "primd.bytes" .Values.state.size) (include "primd.bytes" .Values.state.diskBytesPerSecond) | ceil | int64 }}
{{- else -}}
0
{{- end -}}
{{- end }}

{{/* It cannot change, so it has no labels with a version. Claims get those of the selector. */}}
{{- define "primd.claimTemplate" -}}
metadata:
  name: state
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.state.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.state.size }}
{{- end }}

{{/* What makes a StatefulSet's claim templates differ, in words. */}}
{{- define "primd.describeVolumes" -}}
{{- range . -}}
volumes of {{ div (include "primd.bytes" .spec.resources.requests.storage) 1048576 }}Mi in the class {{ .spec.storageClassName | default "(default)" }}
{{- else -}}
no volumes
{{- end -}}
{{- end }}

{{/* These look at the cluster, so `helm template` passes them all. */}}
{{- define "primd.volumeChecks" -}}
{{- $v := .Values -}}
{{- $name := include "primd.name" . -}}
{{- $namespace := .Release.Namespace -}}
{{- $live := lookup "apps/v1" "StatefulSet" $namespace $name -}}

{{/* The API server would refuse it too, but after Helm has changed the other objects. */}}
{{- if $live -}}
  {{- $has := include "primd.describeVolumes" $live.spec.volumeClaimTemplates -}}
  {{- $wants := include "primd.describeVolumes" (ternary (list (include "primd.claimTemplate" . | fromYaml)) list $v.state.enabled) -}}
  {{- if ne $has $wants -}}
    {{- fail (printf "the StatefulSet has %s, and these values give it %s, which Kubernetes cannot change. Keep state.* as it was (state.enabled=false for no volumes), or stop the pods with `kubectl -n %s delete statefulset %s --cascade=foreground` and upgrade again" $has $wants $namespace $name) -}}
  {{- end -}}
{{- end -}}

{{/* A volume that was away while other replicas served may hold names that they have deleted. */}}
{{- if $v.state.enabled -}}
  {{- $running := dig "spec" "replicas" 0 $live | int -}}
  {{- $paused := and $live (eq $running 0) -}}
  {{- range (lookup "v1" "PersistentVolumeClaim" $namespace "").items -}}
    {{- $claim := .metadata.name -}}
    {{- $ordinal := trimPrefix (printf "state-%s-" $name) $claim -}}
    {{/* Scaling down makes the pod the owner of its claim, so that they go together. */}}
    {{- $going := or .metadata.deletionTimestamp .metadata.ownerReferences -}}
    {{- if and (ne $ordinal $claim) (regexMatch "^[0-9]+$" $ordinal) (not $going) (ge (atoi $ordinal) $running) -}}
      {{- if and $v.replicaCount (ge (atoi $ordinal) (int $v.replicaCount)) -}}
        {{- fail (printf "the claim %s is beyond replicaCount, and scaling up later could bring back deleted names. Raise replicaCount, or delete the claim" $claim) -}}
      {{- else if not (or $v.state.reuseClaims $paused) -}}
        {{- fail (printf "the claim %s is left from earlier pods, and its names would come back. Delete it, or set state.reuseClaims=true if no replica has served without it" $claim) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}
