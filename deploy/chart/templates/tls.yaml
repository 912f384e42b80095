{{- $tls := .Values.tls }}
{{- if ne (empty $tls.serverSecret) (empty $tls.clientSecret) }}
  {{- fail "set both tls.serverSecret and tls.clientSecret, or neither" }}
{{- end }}
{{- $isUsed := .Values.scheduler.enabled }}
{{- range .Values.members }}
  {{- $isUsed = or $isUsed (not .dial) }}
{{- end }}
{{- if and $tls.enabled $isUsed (not $tls.serverSecret) }}
{{- $namespace := .Release.Namespace }}
{{- $existing := dict }}
{{- range $side := list "server" "client" }}
  {{- with lookup "v1" "Secret" $namespace (include "berth.tlsSecret" (dict "root" $ "side" $side)) }}
    {{- $_ := set $existing $side .data }}
  {{- end }}
{{- end }}
{{- $ca := genCA "berth" 3650 }}
{{- $hosts := list (printf "*.%s.svc" $namespace) (printf "*.%s.svc.cluster.local" $namespace) }}
{{- range $side := list "server" "client" }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ include "berth.tlsSecret" (dict "root" $ "side" $side) }}
  namespace: {{ $namespace }}
  labels: {{- include "berth.labels" $ | nindent 4 }}
{{- if eq (len $existing) 2 }}
data: {{ get $existing $side | toJson }}
{{- else }}
{{- $issued := genSignedCert (printf "berth-%s" $side) nil (ternary $hosts (list) (eq $side "server")) 3650 $ca }}
data:
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $issued.Cert }}
  tls.key: {{ b64enc $issued.Key }}
{{- end }}
{{- end }}
{{- end }}
