{{- if .Values.scheduler.enabled }}
{{- $args := list }}
{{- $side := "" }}
{{- $listen := .Values.scheduler.listen | default dict }}
{{- if or .Values.members $listen.secret }}
  {{- $args = list
    "--enable-scheduler-estimator"
    (printf "--scheduler-estimator-service-prefix=%s" .Values.estimator.servicePrefix)
    (printf "--scheduler-estimator-service-namespace=%s" .Release.Namespace) }}
{{- end }}
{{- if .Values.tls.enabled }}
  {{- $side = "client" }}
  {{- $args = concat $args (list
    "--scheduler-estimator-ca-file=/etc/berth/tls/ca.crt"
    "--scheduler-estimator-cert-file=/etc/berth/tls/tls.crt"
    "--scheduler-estimator-key-file=/etc/berth/tls/tls.key") }}
{{- end }}
{{- if $listen.secret }}
  {{- $args = concat $args (list
    "--estimator-listen-address=:10353"
    "--estimator-listen-cert-file=/etc/berth/dial/tls.crt"
    "--estimator-listen-key-file=/etc/berth/dial/tls.key"
    "--estimator-listen-client-ca-file=/etc/berth/dial/ca.crt") }}
{{- end }}
{{- if .Values.scheduler.descheduler }}
  {{- $args = append $args "--enable-descheduler" }}
{{- end }}
{{- include "berth.service" (dict
  "root" .
  "component" "scheduler"
  "name" (printf "%s-scheduler" .Release.Name)
  "settings" .Values.scheduler
  "kubeconfig" (include "berth.karmadaKubeconfig" . | fromJson)
  "side" $side
  "dialSecret" $listen.secret
  "grpcPort" (ternary 0 10353 (empty $listen.secret))
  "args" $args) }}
{{- if $listen.secret }}
{{- $selector := include "berth.selector" (dict "root" . "component" "scheduler") }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-scheduler-listen
  namespace: {{ .Release.Namespace }}
  labels: {{- $selector | nindent 4 }}
  annotations:
    {{- range $key, $value := $listen.annotations }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
spec:
  type: {{ $listen.serviceType | default "LoadBalancer" }}
  selector: {{- $selector | nindent 4 }}
  # A scheduler starts placing as soon as it listens, which is some seconds before a probe finds it ready.
  publishNotReadyAddresses: true
  ports:
    - {name: grpc, port: {{ $listen.port | default 10353 }}, targetPort: grpc}
{{- end }}
{{- end }}
