# Built from deploy/Dockerfile.
image: ""
replicas: 3

# --set-file policy=firebreak.yaml --set-file lock=firebreak.lock
policy: ""
lock: ""

# A Secret whose entries become the environment: FIREBREAK_STORE, and each ${VARIABLE} of the policy.
environmentSecret: firebreak-environment
# A Secret with identity.json, the gateway's, and data.json.
keysSecret: firebreak-keys
# In place of keysSecret: a value for FIREBREAK_VAULT. Put VAULT_TOKEN in environmentSecret.
vault: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt. It is also shown to upstreams that ask for a certificate.
  secret: firebreak-tls
  # Let in only callers with a certificate from ca.crt.
  mutual: false

# Default: https://RELEASE.NAMESPACE.svc.cluster.local:7400
publicUrl: ""
# Believe the last entry of X-Forwarded-For.
behindProxy: false
cloudflareAccess:
  team: ""
  audience: ""

resources:
  requests: { cpu: 500m, memory: 256Mi }
  limits: { memory: 1Gi }
