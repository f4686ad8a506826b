device: cpu
state: {size: 8Gi, storageClass: fast, diskBytesPerSecond: 200Mi}
