apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "firebreak.labels" . | nindent 4 }}
spec:
  selector: {{- include "firebreak.labels" . | nindent 4 }}
  ports:
    - { name: https, port: 7400 }
