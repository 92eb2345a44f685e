{{- include "berth.validate" . }}
{{- /* A pod template names at most one node, so each pinned replica is a StatefulSet of its own. */}}
{{- range $node := .Values.placement.nodeNames | default (list "") }}
{{- with $ }}
{{- $pin := sha256sum $node | trunc 6 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "berth.name" . }}{{ if $node }}-{{ $pin }}{{ end }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  replicas: {{ if $node }}1{{ else }}{{ .Values.replicas }}{{ end }}
  serviceName: {{ include "berth.name" . }}
  podManagementPolicy: Parallel
  {{- if $node }}
  # Separate StatefulSets would all roll at once.
  updateStrategy: {type: OnDelete}
  {{- end }}
  selector:
    matchLabels:
      {{- include "berth.selector" . | nindent 6 }}
      {{- if $node }}
      berth/replica: {{ quote $pin }}
      {{- end }}
  template:
    metadata:
      labels:
        {{- include "berth.labels" . | nindent 8 }}
        {{- if $node }}
        berth/replica: {{ quote $pin }}
        {{- end }}
      annotations:
        checksum/config: {{ include "berth.config" . | sha256sum | quote }}
    spec:
      {{- if $node }}
      nodeName: {{ quote $node }}
      {{- end }}
      {{- include "berth.pod" . | nindent 6 }}
  {{- if not .Values.storage.hostPath }}
  volumeClaimTemplates:
    - metadata:
        name: data
        {{- if $node }}
        annotations:
          # A class that waits for the first consumer needs this from a scheduler, and a pinned pod meets none.
          volume.kubernetes.io/selected-node: {{ quote $node }}
        {{- end }}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size | quote }}}
  {{- end }}
{{- end }}
{{- end }}
