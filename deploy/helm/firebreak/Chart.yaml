apiVersion: v2
name: firebreak
description: Firebreak's gateways, on a PostgreSQL that you provide
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
