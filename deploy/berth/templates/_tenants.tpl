{{/* "sidecar" if only Berth's pod can reach the log, "apart" with external NATS, and empty if the tenants' API is off. */}}
{{- define "berth.tenantsPlace" -}}
{{- if .Values.tenants.enabled }}
  {{- if or .Values.nats.url .Values.nats.secret.url }}apart{{ else }}sidecar{{ end }}
{{- end }}
{{- end }}

{{- define "berth.tenantsName" -}}
{{ include "berth.name" . }}-tenants
{{- end }}

{{- define "berth.tenantsMetadata" -}}
name: {{ include "berth.tenantsName" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "berth.labels" . | nindent 2 }}
{{- end }}

{{/* Apart, these are not Berth's own labels, which its Service, disruption budget and anti-affinity select. */}}
{{- define "berth.tenantsSelector" -}}
{{- $apart := eq (include "berth.tenantsPlace" .) "apart" }}
{{- dict "app.kubernetes.io/name" (ternary "berth-tenants" "berth" $apart) "app.kubernetes.io/instance" .Release.Name | toJson }}
{{- end }}

{{- define "berth.tenantsContainer" -}}
{{- $apart := eq (include "berth.tenantsPlace" .) "apart" -}}
- name: tenant-api
  image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  command: [berth]
  args:
    - tenant-api
    - --listen=:{{ .Values.tenants.port }}
    - --tls-cert-file=/etc/berth/tenants/tls.crt
    - --tls-private-key-file=/etc/berth/tenants/tls.key
    {{- range .Values.tenants.extraArgs }}
    - {{ quote . }}
    {{- end }}
  env:
    {{- include "berth.logEnv" . | nindent 4 }}
    - {name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
  ports:
    - {name: tenants, containerPort: {{ .Values.tenants.port }}}
  livenessProbe:
    httpGet: {path: /livez, port: tenants, scheme: HTTPS}
    timeoutSeconds: 10
    failureThreshold: 6
  {{- /* A sidecar's readiness would count as Berth's. */}}
  {{- if $apart }}
  readinessProbe:
    httpGet: {path: /readyz, port: tenants, scheme: HTTPS}
    timeoutSeconds: 5
  {{- end }}
  resources: {{ toJson .Values.tenants.resources }}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  volumeMounts:
    - {name: tenants-tls, mountPath: /etc/berth/tenants, readOnly: true}
    {{- if not $apart }}
    - {name: data, mountPath: /var/lib/berth, readOnly: true}
    {{- end }}
    {{- if .Values.nats.secret.name }}
    - {name: nats, mountPath: /etc/berth/nats, readOnly: true}
    {{- end }}
{{- end }}

{{/* It is optional, so that Berth starts even if the Secret is not there yet. */}}
{{- define "berth.tenantsVolume" -}}
- {name: tenants-tls, secret: {secretName: {{ .Values.tenants.tlsSecret | default (include "berth.tenantsName" .) | quote }}, optional: true}}
{{- end }}
