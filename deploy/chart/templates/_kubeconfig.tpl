{{/*
The Secret and key of the scheduler's kubeconfig, as JSON. Karmada's manifests, karmadactl and the operator make
<name>-scheduler-config. Its chart makes <release>-kubeconfig, beside <release>-cert.
*/}}
{{- define "berth.karmadaKubeconfig" -}}
{{- $given := .Values.scheduler.kubeconfig | default dict }}
{{- $secret := $given.secret | default "karmada-scheduler-config" }}
{{- $key := "karmada.config" }}
{{- if not (or $given.secret (lookup "v1" "Secret" .Release.Namespace $secret)) }}
  {{- $found := dict }}
  {{- range (lookup "v1" "Secret" .Release.Namespace "").items }}
    {{- $name := .metadata.name }}
    {{- $data := .data | default dict }}
    {{- if and (hasSuffix "-scheduler-config" $name) (hasKey $data "karmada.config") }}
      {{- $_ := set $found $name "karmada.config" }}
    {{- else if and (hasSuffix "-kubeconfig" $name) (hasKey $data "kubeconfig") }}
      {{- if lookup "v1" "Secret" $.Release.Namespace (printf "%s-cert" (trimSuffix "-kubeconfig" $name)) }}
        {{- $_ := set $found $name "kubeconfig" }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if gt (len $found) 1 }}
    {{- fail (printf "set scheduler.kubeconfig.secret and .key: it could be %s" (keys $found | sortAlpha | join " or ")) }}
  {{- end }}
  {{- range $name, $itsKey := $found }}
    {{- $secret = $name }}
    {{- $key = $itsKey }}
  {{- end }}
{{- end }}
{{- dict "secret" $secret "key" ($given.key | default $key) | toJson }}
{{- end }}
