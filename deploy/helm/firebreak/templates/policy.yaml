apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-policy
  labels: {{- include "firebreak.labels" . | nindent 4 }}
data:
  firebreak.yaml: {{ required "Give the policy: --set-file policy=firebreak.yaml" .Values.policy | toJson }}
  {{- with .Values.lock }}
  firebreak.lock: {{ toJson . }}
  {{- end }}
