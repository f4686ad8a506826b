{{- include "primd.checks" . -}}
{{- include "primd.volumeChecks" . -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "primd.metadata" . | nindent 2 }}
spec:
  serviceName: {{ include "primd.name" . | quote }}
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  podManagementPolicy: {{ .Values.podManagementPolicy }}
  minReadySeconds: {{ .Values.minReadySeconds }}
  {{- if .Values.state.enabled }}
  volumeClaimTemplates:
    - {{ include "primd.claimTemplate" . | indent 6 | trim }}
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    {{- /* The replicas that stay can make and delete the names of one that goes. At 0 none stays. */}}
    whenScaled: {{ ternary "Retain" "Delete" (eq (int .Values.replicaCount) 0) }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "primd.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "primd.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- merge dict (.Values.podAnnotations | default dict) (dict "kubectl.kubernetes.io/default-container" "primd") | toYaml | nindent 8 }}
    spec:
      {{- /* A Service named primd-anything would set PRIMD_* variables, which are flags. */}}
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ include "primd.stopSeconds" . }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range list "imagePullSecrets" "runtimeClassName" "priorityClassName" "nodeSelector" "affinity" "topologySpreadConstraints" }}
      {{- if get $.Values . }}
      {{- pick $.Values . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      tolerations:
        {{- if eq .Values.device "gpu" }}
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
        {{- end }}
        {{- with .Values.tolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      containers:
        - {{ include "primd.container" . | indent 10 | trim }}
        {{- range .Values.sidecars }}
        {{- $sidecar := deepCopy . }}
        {{- $_ := set $sidecar "securityContext" (.securityContext | default $.Values.securityContext) }}
        {{- if $.Values.sharedMemory.enabled }}
        {{- $_ = set $sidecar "volumeMounts" (append (.volumeMounts | default list) (dict "name" "shm-socket" "mountPath" "/run/primd")) }}
        {{- end }}
        {{- list $sidecar | toYaml | nindent 8 }}
        {{- end }}
      volumes:
        {{- range $volume, $secret := include "primd.secrets" . | fromYaml }}
        - name: {{ $volume }}
          secret:
            secretName: {{ quote $secret.name }}
            {{- /* 0440: the pod's fsGroup may read. */}}
            defaultMode: 288
            items:
              {{- range $secret.keys }}
              - key: {{ . }}
                path: {{ . }}
              {{- end }}
        {{- end }}
        {{- if .Values.sharedMemory.enabled }}
        - name: shm-socket
          emptyDir: {}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
