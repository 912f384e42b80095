{{- if .Values.scheduler.enabled }}
{{- $args := list }}
{{- $side := "" }}
{{- if .Values.members }}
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
  "args" $args) }}
{{- end }}
