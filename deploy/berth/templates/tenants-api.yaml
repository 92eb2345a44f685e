{{- if .Values.tenants.enabled }}
{{- $name := include "berth.tenantsName" . }}
{{- $caBundle := .Values.tenants.caBundle | b64enc }}
{{- if and .Values.tenants.tlsSecret (not $caBundle) (not .Values.tenants.apiServiceAnnotations) }}
  {{- fail "tenants.tlsSecret needs tenants.caBundle, or tenants.apiServiceAnnotations that have one injected" }}
{{- end }}
{{- if not .Values.tenants.tlsSecret }}
{{- if $caBundle }}
  {{- fail "tenants.caBundle needs tenants.tlsSecret, the certificate that it signed" }}
{{- end }}
{{- /* An upgrade keeps the certificate. Without a cluster to look in, a new one is made, here, where the APIService can name its authority. */}}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $data }}
  {{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
  {{- $authority := genCA $name 3650 }}
  {{- $serving := genSignedCert $name nil (list $host) 3650 $authority }}
  {{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $serving.Cert) "tls.key" (b64enc $serving.Key) }}
{{- end }}
{{- $caBundle = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "berth.tenantsMetadata" . | nindent 2 }}
type: kubernetes.io/tls
data: {{ toJson $data }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.tenantsMetadata" . | nindent 2 }}
spec:
  {{- if eq (include "berth.tenantsPlace" .) "sidecar" }}
  # No namespace can be deleted while discovery fails, so it must not wait until Berth is ready.
  publishNotReadyAddresses: true
  {{- end }}
  selector: {{ include "berth.tenantsSelector" . }}
  ports:
    - {name: tenants, port: {{ .Values.tenants.port }}, targetPort: tenants}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.berth-scheduler.github.io
  labels:
    {{- include "berth.labels" . | nindent 4 }}
  {{- with .Values.tenants.apiServiceAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  group: berth-scheduler.github.io
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, port: {{ .Values.tenants.port }}}
  {{- with $caBundle }}
  caBundle: {{ . }}
  {{- end }}
{{- end }}
