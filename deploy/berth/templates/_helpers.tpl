{{- define "berth.name" -}}
{{ ternary .Release.Name (printf "%s-berth" .Release.Name) (contains "berth" .Release.Name) | trunc 45 | trimSuffix "-" }}
{{- end }}

{{/* Objects that may lie outside the release's namespace carry the namespace, so that releases of one name do not share them. */}}
{{- define "berth.clusterName" -}}
{{ include "berth.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "berth.metadata" -}}
name: {{ include "berth.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "berth.labels" . | nindent 2 }}
{{- end }}

{{- define "berth.replicas" -}}
{{ len .Values.placement.nodeNames | default .Values.replicas }}
{{- end }}

{{/* "true" if Berth binds the pods that kube-scheduler would, and otherwise empty. */}}
{{- define "berth.replacesKubeScheduler" -}}
{{- $names := list }}
{{- range .Values.config.profiles }}{{ $names = append $names (.schedulerName | default "default-scheduler") }}{{ end }}
{{- if and (has "default-scheduler" $names) (not .Values.shadow) }}true{{ end }}
{{- end }}

{{/* The Lease's namespace and name, as YAML. Only a shared lease keeps two schedulers from placing the same pods. */}}
{{- define "berth.lease" -}}
{{- if include "berth.replacesKubeScheduler" . }}
  {{- $parts := .Values.lease.kubeScheduler | default "kube-system/kube-scheduler" | splitList "/" }}
  {{- dict "namespace" (first $parts) "name" (last $parts) | toYaml }}
{{- else }}
  {{- dict "namespace" .Release.Namespace "name" (.Values.lease.name | default (include "berth.name" .)) | toYaml }}
{{- end }}
{{- end }}

{{/* The lease's name and namespace are the chart's to set, because the Role names them. */}}
{{- define "berth.config" -}}
{{- $config := deepCopy .Values.config }}
{{- $_ := set $config "apiVersion" "kubescheduler.config.k8s.io/v1" }}
{{- $_ := set $config "kind" "KubeSchedulerConfiguration" }}
{{- $_ := set $config "profiles" ($config.profiles | default (list (dict "schedulerName" (ternary "default-scheduler" "berth" .Values.shadow)))) }}
{{- $lease := include "berth.lease" . | fromYaml }}
{{- $election := dict "leaderElect" true "resourceLock" "leases" "resourceName" $lease.name "resourceNamespace" $lease.namespace }}
{{- $_ := set $config "leaderElection" (ternary (dict "leaderElect" false) (merge $election ($config.leaderElection | default dict)) .Values.shadow) }}
{{- toYaml $config }}
{{- end }}

{{- define "berth.validate" -}}
{{- $many := gt (int (include "berth.replicas" .)) 1 }}
{{- if and $many .Values.shadow }}
  {{- fail "shadow mode takes no lease, so it runs as one replica" }}
{{- end }}
{{- if and $many (not .Values.nats.url) (not .Values.nats.secret.url) }}
  {{- fail "several replicas must share one log: set nats.url or nats.secret.url" }}
{{- end }}
{{- if and .Values.nats.url .Values.nats.secret.url }}
  {{- fail "set nats.url or nats.secret.url, not both" }}
{{- end }}
{{- if contains "@" (.Values.nats.url | default "") }}
  {{- fail "nats.url holds a password or token, which anyone who may list pods could read: put the URL in a Secret, and name it in nats.secret.name and nats.secret.url" }}
{{- end }}
{{- if and .Values.storage.hostPath (not .Values.placement.nodeNames) }}
  {{- fail "storage.hostPath needs placement.nodeNames, or a pod that moves would leave its data behind" }}
{{- end }}
{{- if ne (empty .Values.nats.secret.name) (omit .Values.nats.secret "name" | values | compact | empty) }}
  {{- fail "nats.secret needs both a name and at least one of url, creds, nkey, ca, cert and key" }}
{{- end }}
{{- range $field := list "leaderElect" "resourceLock" "resourceName" "resourceNamespace" }}
  {{- if hasKey ($.Values.config.leaderElection | default dict) $field }}
    {{- fail (printf "config.leaderElection.%s is set by the chart: use lease.name or lease.kubeScheduler" $field) }}
  {{- end }}
{{- end }}
{{- if include "berth.replacesKubeScheduler" . }}
  {{- $lease := include "berth.lease" . | fromYaml }}
  {{- if and .Values.lease.name (ne .Values.lease.name $lease.name) }}
    {{- fail (printf "a default-scheduler profile must take kube-scheduler's lease, %s/%s, or both would place the same pods: remove lease.name. If your kube-scheduler holds another, set lease.kubeScheduler" $lease.namespace $lease.name) }}
  {{- end }}
  {{- range .Values.extraArgs }}
    {{- if regexMatch "^--leader-elect(=|-resource-)" . }}
      {{- fail (printf "extraArgs has %s, but the chart sets the lease, so that kube-scheduler and Berth do not place the same pods" .) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range .Values.config.profiles | default (list (dict "schedulerName" "berth")) }}
  {{- $name := .schedulerName | default "default-scheduler" }}
  {{- if and (eq $name $.Values.placement.schedulerName) (not $.Values.shadow) (not $.Values.placement.nodeNames) }}
    {{- fail (printf "Berth would serve %q and wait for itself to place its pods: set placement.nodeNames or another placement.schedulerName" $name) }}
  {{- end }}
{{- end }}
{{- end }}
