apiVersion: batch/v1
kind: Job
metadata:
  name: seed
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: seed
          image: sim/exit/after-2s:v1
          env:
            - name: SIM_LOG
              value: loading the product catalogue
