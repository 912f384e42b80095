{{- range .Values.members }}
{{- $cluster := required "each member needs a name" .name | toString }}
{{- $args := list (printf "--cluster-name=%s" $cluster) }}
{{- $stock := printf "%s-kubeconfig" $cluster }}
{{- $service := dict
  "root" $
  "component" "estimator"
  "cluster" $cluster
  "name" (printf "%s-%s" $.Values.estimator.servicePrefix $cluster)
  "settings" (mergeOverwrite (deepCopy $.Values.estimator) .) }}
{{- if or .kubeconfig (not .dial) }}
  {{- $_ := set $service "kubeconfig" (mergeOverwrite (dict "secret" $stock "key" $stock) (.kubeconfig | default dict)) }}
{{- end }}
{{- if .dial }}
  {{- $_ := set $service "dialSecret" (required "a member's dial needs a secret" .dial.secret) }}
  {{- $_ := set $service "serviceAccount" (.dial.serviceAccount | default "berth-estimator") }}
  {{- $args = concat $args (list
    (printf "--scheduler-address=%s" (required "a member's dial needs an address" .dial.address))
    "--scheduler-ca-file=/etc/berth/dial/ca.crt"
    "--scheduler-cert-file=/etc/berth/dial/tls.crt"
    "--scheduler-key-file=/etc/berth/dial/tls.key") }}
{{- else }}
  {{- $_ := set $service "grpcPort" 10352 }}
  {{- if $.Values.tls.enabled }}
    {{- $_ := set $service "side" "server" }}
    {{- $args = concat $args (list
      "--grpc-auth-cert-file=/etc/berth/tls/tls.crt"
      "--grpc-auth-key-file=/etc/berth/tls/tls.key"
      "--grpc-client-ca-file=/etc/berth/tls/ca.crt") }}
  {{- end }}
{{- end }}
{{- include "berth.service" (set $service "args" $args) }}
{{- end }}
