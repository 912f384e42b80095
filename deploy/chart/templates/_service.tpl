{{- define "berth.labels" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "berth.selector" -}}
{{ include "berth.labels" .root }}
app.kubernetes.io/component: {{ .component }}
{{- with .cluster }}
cluster: {{ . | quote }}
{{- end }}
{{- end }}

{{- define "berth.tlsSecret" -}}
{{ get .root.Values.tls (printf "%sSecret" .side) | default (printf "%s-%s-tls" .root.Release.Name .side) }}
{{- end }}

{{/* The Deployment, Service and disruption budget of the scheduler or of one estimator. */}}
{{- define "berth.service" -}}
{{- $values := .root.Values }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace }}
  labels: {{- include "berth.selector" . | nindent 4 }}
spec:
  replicas: {{ .settings.replicas }}
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.selector" . | nindent 8 }}
      {{- with .settings.podAnnotations }}
      annotations:
        {{- range $key, $value := . }}
        {{ quote $key }}: {{ quote $value }}
        {{- end }}
      {{- end }}
    spec:
      automountServiceAccountToken: {{ not .kubeconfig }}
      {{- if not .kubeconfig }}
      serviceAccountName: {{ .serviceAccount | quote }}
      {{- end }}
      imagePullSecrets: {{ toJson $values.image.pullSecrets }}
      nodeSelector: {{ toJson .settings.nodeSelector }}
      tolerations: {{ toJson .settings.tolerations }}
      priorityClassName: {{ .settings.priorityClassName | quote }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- with .settings.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      {{- $own := dict "matchLabels" (include "berth.selector" . | fromYaml) }}
      {{- $overNodes := dict "topologyKey" "kubernetes.io/hostname" "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" }}
      topologySpreadConstraints:
        {{- range .settings.topologySpreadConstraints | default (list $overNodes) }}
        - {{ set (deepCopy .) "labelSelector" (.labelSelector | default $own) | toJson }}
        {{- end }}
      containers:
        - name: {{ .component }}
          image: "{{ required "set image.repository" $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
          imagePullPolicy: {{ $values.image.pullPolicy }}
          command: [berth-{{ .component }}]
          args:
            {{- with .kubeconfig }}
            - --kubeconfig=/etc/berth/kubeconfig/{{ .key }}
            {{- end }}
            - --logging-format=json
            {{- range concat .args .settings.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          {{- with .settings.env }}
          env: {{ toJson . }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 10351}
            {{- with .grpcPort }}
            - {name: grpc, containerPort: {{ . }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            initialDelaySeconds: 15
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .settings.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            {{- if .kubeconfig }}
            - {name: kubeconfig, mountPath: /etc/berth/kubeconfig, readOnly: true}
            {{- end }}
            - {name: tmp, mountPath: /tmp}
            {{- if .side }}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- end }}
            {{- if .dialSecret }}
            - {name: dial, mountPath: /etc/berth/dial, readOnly: true}
            {{- end }}
            {{- range .settings.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- with .kubeconfig }}
        - name: kubeconfig
          secret: {secretName: {{ .secret | quote }}}
        {{- end }}
        # Certificates that a kubeconfig holds inline are loaded by way of a file.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- if .side }}
        - name: tls
          secret: {secretName: {{ include "berth.tlsSecret" . | quote }}}
        {{- end }}
        {{- with .dialSecret }}
        - name: dial
          secret: {secretName: {{ . | quote }}}
        {{- end }}
        {{- range .settings.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace }}
  labels: {{- include "berth.selector" . | nindent 4 }}
spec:
  selector: {{- include "berth.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080}
    {{- if and .cluster .grpcPort }}
    - {name: grpc, port: 10352}
    {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace }}
  labels: {{- include "berth.selector" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
{{- end }}
