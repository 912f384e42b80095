{{- range .Values.members }}
{{- $cluster := required "each member needs a name" .name | toString }}
{{- $args := list (printf "--cluster-name=%s" $cluster) }}
{{- if $.Values.tls.enabled }}
  {{- $args = concat $args (list
    "--grpc-auth-cert-file=/etc/berth/tls/tls.crt"
    "--grpc-auth-key-file=/etc/berth/tls/tls.key"
    "--grpc-client-ca-file=/etc/berth/tls/ca.crt") }}
{{- end }}
{{- $stock := printf "%s-kubeconfig" $cluster }}
{{- include "berth.service" (dict
  "root" $
  "component" "estimator"
  "cluster" $cluster
  "name" (printf "%s-%s" $.Values.estimator.servicePrefix $cluster)
  "settings" (mergeOverwrite (deepCopy $.Values.estimator) .)
  "kubeconfig" (mergeOverwrite (dict "secret" $stock "key" $stock) (.kubeconfig | default dict))
  "side" (ternary "server" "" $.Values.tls.enabled)
  "args" $args) }}
{{- end }}
