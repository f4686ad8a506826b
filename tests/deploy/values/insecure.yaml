# Everything off that can be, as behind a mesh.
device: cpu
insecure: true
tls: {enabled: false}
auth:
  tokens: {enabled: false}
state: {enabled: false}
resources: null
podDisruptionBudget: {enabled: false}
networkPolicy: {enabled: false}
