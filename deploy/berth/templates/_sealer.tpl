{{/* "sidecar" if only Berth's pod can reach the log, "apart" with external NATS, and empty if the chart runs no sealer. */}}
{{- define "berth.sealerPlace" -}}
{{- if or .Values.seal.to .Values.seal.claim }}
  {{- if and .Values.seal.to .Values.seal.claim }}
    {{- fail "set seal.to or seal.claim, not both" }}
  {{- end }}
  {{- if not .Values.seal.keySecret }}
    {{- fail "the sealer needs seal.keySecret, a Secret with the key from `berth seal keygen`" }}
  {{- end }}
  {{- if not .Values.seal.publicKeys }}
    {{- fail "set seal.publicKeys to the sealer's public key, or retention could remove history before it is stored" }}
  {{- end }}
  {{- if or .Values.nats.url .Values.nats.secret.url }}apart{{ else }}sidecar{{ end }}
{{- end }}
{{- end }}

{{/* The sealer has no probes: it waits out every trouble by itself, and as a sidecar it must not make Berth's pod unready. */}}
{{- define "berth.sealerContainer" -}}
- name: sealer
  image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  command: [berth]
  args:
    - seal
    - {{ printf "--to=%s" (.Values.seal.to | default "/var/lib/berth-seals/archive") | quote }}
    - --listen=:{{ .Values.seal.port }}
    {{- range .Values.seal.keys }}
    - {{ printf "--key=/etc/berth/seal/%s" . | quote }}
    {{- end }}
    {{- range .Values.seal.extraArgs }}
    - {{ quote . }}
    {{- end }}
  env:
    {{- include "berth.logEnv" . | nindent 4 }}
    {{- range .Values.seal.env }}
    - {{ toJson . }}
    {{- end }}
  {{- with .Values.seal.envSecret }}
  envFrom: [{secretRef: {name: {{ quote . }}}}]
  {{- end }}
  ports:
    - {name: seal-metrics, containerPort: {{ .Values.seal.port }}}
  resources: {{ toJson .Values.seal.resources }}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  volumeMounts:
    - {name: seal-keys, mountPath: /etc/berth/seal, readOnly: true}
    {{- if eq (include "berth.sealerPlace" .) "sidecar" }}
    - {name: data, mountPath: /var/lib/berth, readOnly: true}
    {{- end }}
    {{- if .Values.nats.secret.name }}
    - {name: nats, mountPath: /etc/berth/nats, readOnly: true}
    {{- end }}
    {{- if .Values.seal.claim }}
    - {name: seals, mountPath: /var/lib/berth-seals}
    {{- end }}
{{- end }}

{{- define "berth.sealerVolumes" -}}
- {name: seal-keys, secret: {secretName: {{ quote .Values.seal.keySecret }}}}
{{- with .Values.seal.claim }}
- {name: seals, persistentVolumeClaim: {claimName: {{ quote . }}}}
{{- end }}
{{- end }}
