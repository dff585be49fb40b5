# Runs a model on one exclusive core, with its weights on a volume and again on a raw block device.
# The weights are twice the size of the container's memory, so they have to be mapped: a copy would not fit.
apiVersion: v1
kind: Pod
metadata: {name: predict}
spec:
  restartPolicy: Never
  initContainers:
    - name: load
      image: host
      command: [sh, -ec]
      args:
        - |
          dd if=/files/weights.safetensors of=/weights/w.safetensors bs=4M conv=sync oflag=direct status=none
          truncate --reference=/files/weights.safetensors /weights/w.safetensors
          dd if=/files/weights.safetensors of=/dev/weights bs=4M conv=sync oflag=direct status=none
      resources: {limits: {cpu: 1, memory: 64Mi}}
      volumeMounts:
        - {name: files, mountPath: /files}
        - {name: weights, mountPath: /weights}
      volumeDevices:
        - {name: raw, devicePath: /dev/weights}
  containers:
    - name: predict
      image: host
      workingDir: /files
      command: [sh, -ec]
      args:
        - |
          berth devices | grep 'Usable cores'
          berth run model.jax --input /weights/w.safetensors tokens.npy --output from-volume.npy
          berth run model.jax --input /dev/weights tokens.npy --output from-device.npy
          cmp from-volume.npy from-device.npy
          echo 'The results agree.'
      resources: {limits: {cpu: 1, memory: 64Mi}}
      volumeMounts:
        - {name: files, mountPath: /files}
        - {name: weights, mountPath: /weights, readOnly: true}
      volumeDevices:
        - {name: raw, devicePath: /dev/weights}
  volumes:
    - {name: files, hostPath: {path: files, type: Directory}}
    - {name: weights, persistentVolumeClaim: {claimName: weights}}
    - {name: raw, persistentVolumeClaim: {claimName: raw}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: weights}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 192Mi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: raw}
spec: {accessModes: [ReadWriteOnce], volumeMode: Block, resources: {requests: {storage: 192Mi}}}
