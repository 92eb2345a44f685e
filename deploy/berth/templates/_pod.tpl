{{- define "berth.args" -}}
- run
- --config=/etc/berth/config/config.yaml
- --data-dir=/var/lib/berth/data
- --bind-address=0.0.0.0
- --secure-port={{ .Values.port }}
{{- if .Values.shadow }}
- --shadow
{{- end }}
{{- if .Values.tlsSecret }}
- --tls-cert-file=/etc/berth/tls/tls.crt
- --tls-private-key-file=/etc/berth/tls/tls.key
{{- end }}
{{- range $flag, $value := dict "nats-url" .Values.nats.url "nats-stream" .Values.nats.stream "nats-monitor-url" .Values.nats.monitorURL "nats-allow-unsynced" .Values.nats.allowUnsynced "retention-age" .Values.retention.age "retention-size" .Values.retention.size }}
{{- if $value }}
- {{ printf "--%s=%v" $flag $value | quote }}
{{- end }}
{{- end }}
{{- range $flag, $key := omit .Values.nats.secret "name" "url" }}
{{- if $key }}
- {{ printf "--nats-%s=/etc/berth/nats/%s" $flag $key | quote }}
{{- end }}
{{- end }}
{{- if .Values.retention.archiveClaim }}
- --archive-dir=/var/lib/berth-archive
{{- end }}
{{- range .Values.seal.publicKeys }}
- {{ printf "--sealer-key=%s" . | quote }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{/* The variables with which a command finds the log. */}}
{{- define "berth.logEnv" -}}
- {name: BERTH_DATA_DIR, value: /var/lib/berth/data}
{{- if .Values.nats.secret.url }}
{{- $url := dict "secretKeyRef" (dict "name" .Values.nats.secret.name "key" .Values.nats.secret.url) }}
- {name: BERTH_NATS_URL, valueFrom: {{ toJson $url }}}
- {name: BERTH_FROM, valueFrom: {{ toJson $url }}}
{{- else if .Values.nats.url }}
- {name: BERTH_NATS_URL, value: {{ quote .Values.nats.url }}}
- {name: BERTH_FROM, value: {{ quote .Values.nats.url }}}
{{- end }}
{{- with .Values.nats.stream }}
- {name: BERTH_NATS_STREAM, value: {{ quote . }}}
{{- end }}
{{- range $flag, $key := omit .Values.nats.secret "name" "url" }}
{{- if $key }}
- {name: BERTH_NATS_{{ upper $flag }}, value: {{ printf "/etc/berth/nats/%s" $key | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "berth.pod" -}}
serviceAccountName: {{ include "berth.name" . }}
schedulerName: {{ .Values.placement.schedulerName | quote }}
priorityClassName: {{ .Values.placement.priorityClassName | quote }}
nodeSelector: {{ toJson .Values.placement.nodeSelector }}
tolerations: {{ toJson .Values.placement.tolerations }}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
enableServiceLinks: false
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels:
            {{- include "berth.selector" . | nindent 12 }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise every start would open the private data directory to the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
containers:
  - name: berth
    image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    command: [berth]
    args:
      {{- include "berth.args" . | nindent 6 }}
    env:
      # With these, `kubectl exec ... -- berth explain POD` needs no flag.
      {{- include "berth.logEnv" . | nindent 6 }}
    ports:
      - {name: https, containerPort: {{ .Values.port }}}
    startupProbe:
      httpGet: {path: /livez, port: https, scheme: HTTPS}
      periodSeconds: 5
      failureThreshold: 60
    livenessProbe:
      httpGet: {path: /livez, port: https, scheme: HTTPS}
      timeoutSeconds: 10
      failureThreshold: 6
    readinessProbe:
      httpGet: {path: /readyz, port: https, scheme: HTTPS}
      timeoutSeconds: 5
    resources: {{ toJson .Values.resources }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    volumeMounts:
      - {name: data, mountPath: /var/lib/berth}
      - {name: config, mountPath: /etc/berth/config, readOnly: true}
      - {name: tmp, mountPath: /tmp}
      {{- if .Values.tlsSecret }}
      - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
      {{- end }}
      {{- if .Values.nats.secret.name }}
      - {name: nats, mountPath: /etc/berth/nats, readOnly: true}
      {{- end }}
      {{- if .Values.retention.archiveClaim }}
      - {name: archive, mountPath: /var/lib/berth-archive}
      {{- end }}
      {{- range .Values.extraVolumeMounts }}
      - {{ toJson . }}
      {{- end }}
  {{- if eq (include "berth.sealerPlace" .) "sidecar" }}
  {{- include "berth.sealerContainer" . | nindent 2 }}
  {{- end }}
  {{- if eq (include "berth.tenantsPlace" .) "sidecar" }}
  {{- include "berth.tenantsContainer" . | nindent 2 }}
  {{- end }}
volumes:
  - {name: config, configMap: {name: {{ include "berth.name" . }}}}
  - {name: tmp, emptyDir: {}}
  {{- with .Values.storage.hostPath }}
  - {name: data, hostPath: {path: {{ quote . }}, type: Directory}}
  {{- end }}
  {{- with .Values.tlsSecret }}
  - {name: tls, secret: {secretName: {{ quote . }}}}
  {{- end }}
  {{- with .Values.nats.secret.name }}
  - {name: nats, secret: {secretName: {{ quote . }}}}
  {{- end }}
  {{- with .Values.retention.archiveClaim }}
  - {name: archive, persistentVolumeClaim: {claimName: {{ quote . }}}}
  {{- end }}
  {{- if eq (include "berth.sealerPlace" .) "sidecar" }}
  {{- include "berth.sealerVolumes" . | nindent 2 }}
  {{- end }}
  {{- if eq (include "berth.tenantsPlace" .) "sidecar" }}
  {{- include "berth.tenantsVolume" . | nindent 2 }}
  {{- end }}
  {{- range .Values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
