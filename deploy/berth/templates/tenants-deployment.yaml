{{- if eq (include "berth.tenantsPlace" .) "apart" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.tenantsMetadata" . | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.tenantsMetadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.tenants.replicas }}
  selector:
    matchLabels: {{ include "berth.tenantsSelector" . }}
  template:
    metadata:
      labels: {{ include "berth.tenantsSelector" . }}
    spec:
      serviceAccountName: {{ include "berth.tenantsName" . }}
      schedulerName: {{ .Values.placement.schedulerName | quote }}
      priorityClassName: {{ .Values.placement.priorityClassName | quote }}
      nodeSelector: {{ toJson .Values.placement.nodeSelector }}
      tolerations: {{ toJson .Values.placement.tolerations }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "berth.tenantsSelector" . }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        {{- include "berth.tenantsContainer" . | nindent 8 }}
      volumes:
        {{- include "berth.tenantsVolume" . | nindent 8 }}
        {{- with .Values.nats.secret.name }}
        - {name: nats, secret: {secretName: {{ quote . }}}}
        {{- end }}
{{- if gt (int .Values.tenants.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "berth.tenantsMetadata" . | nindent 2 }}
spec:
  minAvailable: 1
  selector:
    matchLabels: {{ include "berth.tenantsSelector" . }}
{{- end }}
{{- end }}
