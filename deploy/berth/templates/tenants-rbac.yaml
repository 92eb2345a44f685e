{{- if .Values.tenants.enabled }}
{{- $prefix := printf "%s:tenants" (include "berth.clusterName" .) }}
{{- $account := include (ternary "berth.tenantsName" "berth.name" (eq (include "berth.tenantsPlace" .) "apart")) . }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $account "namespace" .Release.Namespace) }}
# Whoever has view, edit or admin in a namespace may ask about its pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $prefix }}:view
  labels:
    {{- include "berth.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [berth-scheduler.github.io], resources: [explanations], verbs: [get]}
---
# The server tells a namespace from an earlier one of the same name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $prefix }}:server
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
{{- range $suffix, $role := dict "server" (printf "%s:server" $prefix) "auth-delegator" "system:auth-delegator" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $prefix }}:{{ $suffix }}
  labels:
    {{- include "berth.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects: {{ toJson $subjects }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $prefix }}:auth-reader
  namespace: kube-system
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: {{ toJson $subjects }}
{{- end }}
