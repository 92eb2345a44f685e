{{- $class := .Values.placement.priorityClassName }}
{{- if and (has $class (list "system-cluster-critical" "system-node-critical")) (ne .Release.Namespace "kube-system") }}
# Outside kube-system, GKE admits a critical pod only if a quota covers its priority class.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
spec:
  # The quota is there to permit. It also counts the namespace's other critical pods, and must not limit them.
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ $class }}]}
{{- end }}
