{{- if .Values.monitoring.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "berth.clusterName" . }}:metrics
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - {nonResourceURLs: [/metrics, /metrics/resources], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "berth.clusterName" . }}:metrics
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ include "berth.clusterName" . }}:metrics"}
subjects:
  - {{ merge (dict "kind" "ServiceAccount") .Values.monitoring.serviceAccount | toJson }}
---
# kube-prometheus may look for targets only in default, kube-system and its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "berth.name" . }}:discovery
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [services, endpoints, pods], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "berth.name" . }}:discovery
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "{{ include "berth.name" . }}:discovery"}
subjects:
  - {{ merge (dict "kind" "ServiceAccount") .Values.monitoring.serviceAccount | toJson }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "berth.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      # Otherwise the namespace and pod that a metric is about would be replaced by Berth's own, in alerts too.
      honorLabels: true
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig: {{ toJson .Values.monitoring.tlsConfig }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- /* The operator names a job after its Service. */}}
  {{- .Files.Get "alerts.yaml" | replace "job=\"berth\"" (printf "job=%q" (include "berth.name" .)) | nindent 2 }}
{{- end }}
