{{- $inCluster := printf "https://%s.%s.svc.cluster.local:7400" .Release.Name .Release.Namespace }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "firebreak.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "firebreak.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "firebreak.labels" . | nindent 8 }}
      annotations:
        checksum/policy: {{ print .Values.policy .Values.lock | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "firebreak.labels" . | nindent 14 }}
      containers:
        - name: gateway
          image: {{ required "Name the image: --set image=…" .Values.image | quote }}
          args:
            - serve
            - --host=0.0.0.0
            - --port=7400
            - {{ print "--public-url=" (default $inCluster .Values.publicUrl) | quote }}
            - --tls-cert=/etc/tls/tls.crt
            - --tls-key=/etc/tls/tls.key
            {{- if .Values.tls.mutual }}
            - --tls-client-ca=/etc/tls/ca.crt
            {{- end }}
            {{- if .Values.behindProxy }}
            - --behind-proxy
            {{- end }}
            {{- if or .Values.cloudflareAccess.team .Values.cloudflareAccess.audience }}
            - {{ print "--access-team=" .Values.cloudflareAccess.team | quote }}
            - {{ print "--access-audience=" .Values.cloudflareAccess.audience | quote }}
            {{- end }}
          envFrom:
            - secretRef: { name: {{ .Values.environmentSecret | quote }} }
          env:
            # Named here so that a pod does not start without it. Each would have a SQLite store of its own.
            - name: FIREBREAK_STORE
              valueFrom:
                secretKeyRef: { name: {{ .Values.environmentSecret | quote }}, key: FIREBREAK_STORE }
            - { name: FIREBREAK_TLS_CERT, value: /etc/tls/tls.crt }
            - { name: FIREBREAK_TLS_KEY, value: /etc/tls/tls.key }
            - { name: FIREBREAK_TLS_CA, value: /etc/tls/ca.crt }
            {{- with .Values.vault }}
            - { name: FIREBREAK_VAULT, value: {{ quote . }} }
            - { name: NODE_EXTRA_CA_CERTS, value: /etc/tls/ca.crt }
            {{- end }}
          ports:
            - { name: https, containerPort: 7400 }
          readinessProbe:
            periodSeconds: 2
            {{- if .Values.tls.mutual }}
            # The kubelet has no certificate to show.
            tcpSocket: { port: https }
            {{- else }}
            httpGet: { path: /ready, port: https, scheme: HTTPS }
            {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            privileged: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/firebreak, readOnly: true }
            - { name: tls, mountPath: /etc/tls, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            - { name: home, mountPath: /var/lib/firebreak }
            {{- if not .Values.vault }}
            - { name: working-key, mountPath: /var/lib/firebreak/keys/parties/gateway }
            - { name: keys, mountPath: /var/lib/firebreak/keys/parties/gateway/identity.json, subPath: identity.json, readOnly: true }
            - { name: keys, mountPath: /var/lib/firebreak/keys/data.json, subPath: data.json, readOnly: true }
            {{- end }}
      volumes:
        - { name: policy, configMap: { name: {{ .Release.Name }}-policy } }
        - { name: tls, secret: { secretName: {{ .Values.tls.secret | quote }}, defaultMode: 288 } }
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
        - { name: home, emptyDir: { medium: Memory, sizeLimit: 16Mi } }
        {{- if not .Values.vault }}
        - { name: working-key, emptyDir: { medium: Memory, sizeLimit: 1Mi } }
        - { name: keys, secret: { secretName: {{ .Values.keysSecret | quote }}, defaultMode: 288 } }
        {{- end }}
