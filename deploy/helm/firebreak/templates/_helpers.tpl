{{/* The network policies from `firebreak deploy` know a gateway by these. */}}
{{- define "firebreak.labels" -}}
app.kubernetes.io/part-of: firebreak
app.kubernetes.io/component: gateway
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
