{{- $name := printf "%s-sealer" (include "berth.name" .) }}
{{- if eq (include "berth.sealerPlace" .) "apart" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.seal.serviceAccountAnnotations }}
automountServiceAccountToken: false
---
# A StatefulSet, so that two sealers never run at once.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    # These are not Berth's own labels, which its Service, disruption budget and anti-affinity select.
    matchLabels: {app.kubernetes.io/name: berth-sealer, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-sealer, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
    spec:
      serviceAccountName: {{ $name }}
      # It is placed as Berth is, because a Berth whose log is full of unsealed frames could not place it.
      schedulerName: {{ .Values.placement.schedulerName | quote }}
      {{- with .Values.placement.nodeNames }}
      nodeName: {{ first . | quote }}
      {{- end }}
      priorityClassName: {{ .Values.placement.priorityClassName | quote }}
      nodeSelector: {{ toJson .Values.placement.nodeSelector }}
      tolerations: {{ toJson .Values.placement.tolerations }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        {{- include "berth.sealerContainer" . | nindent 8 }}
      volumes:
        {{- include "berth.sealerVolumes" . | nindent 8 }}
        {{- with .Values.nats.secret.name }}
        - {name: nats, secret: {secretName: {{ quote . }}}}
        {{- end }}
{{- end }}
{{- if and .Values.monitoring.enabled (include "berth.sealerPlace" .) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ .Release.Name | quote }}}
  podMetricsEndpoints:
    - port: seal-metrics
{{- end }}
