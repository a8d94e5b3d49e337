# The cache for weights and compiled models: a bucket, mounted by Mountpoint for Amazon S3.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: specinference-cache
spec:
  accessModes: [ReadWriteMany]
  capacity:
    storage: 1Ti # required, and ignored
  storageClassName: ""
  claimRef: {namespace: models, name: model-cache}
  mountOptions:
    - region ${AWS_REGION}
    - allow-delete
    - allow-overwrite
    # Our containers run as this user, and Mountpoint has no chown.
    - allow-other
    - uid=65532
    - gid=65532
  csi:
    driver: s3.csi.aws.com
    volumeHandle: specinference-cache
    volumeAttributes:
      bucketName: ${CACHE_BUCKET}
      authenticationSource: pod
      stsRegion: ${AWS_REGION}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: model-cache
  namespace: models
spec:
  accessModes: [ReadWriteMany]
  storageClassName: ""
  volumeName: specinference-cache
  resources:
    requests:
      storage: 1Ti
